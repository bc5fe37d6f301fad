import re
import shutil

import numpy as np
import pytest

from bench import api
from bench.core.errors import UserError
from bench.harness.boards.load import load_board
from bench.harness.plan import RunPlan
from bench.harness.store.folder import Store
from bench.harness.store.manifest import manifests
from bench.learn.contracts import tiny_encoder
from tests.learn.encoders.tiny import CHAT, tiny_model

QUICK = {"seeds": 1, "trials": 0}


def board_of(out):
    [manifest] = manifests(Store.existing(out))
    return load_board(Store.existing(out), manifest)


def test_several_encoders_share_a_board_and_a_decoder_stops_nothing(run, ward, out, cache, tmp_path):
    bert = shutil.copytree(tiny_encoder(cache), tmp_path / "bert")
    encoders = [str(bert), str(tiny_model("qwen3", tmp_path / "decoder"))]
    rows = run("embedding-lr,bert-caml,lr", encoder=encoders, **QUICK)
    assert rows["status"].to_dict() == {
        **dict.fromkeys(["lr", "embedding-lr@bert", "embedding-lr@decoder", "bert-caml@bert"], "ok"),
        "bert-caml@decoder": "skipped",
    }
    run("bert-caml", encoder=encoders[::-1], **QUICK)
    board = board_of(out)
    assert len(board.rows) == 5 and "decoder is or has a decoder" in board.rows[1].reason
    assert "--model bert-caml,embedding-lr,lr " in board.metadata.command and str(tmp_path) not in str(board.metadata)
    [page] = Store.existing(out).boards.rglob("custom.md")
    compared = page.read_text().partition("## Language models")[2].partition("\n## ")[0]
    assert re.search(r"embedding-lr +\| (bert|decoder) .* -0\.\d+ \(.* to ", compared) and "caml" not in compared

    api.export(tmp_path / "export", "custom", "embedding-lr@decoder", out)
    for folder in encoders:
        shutil.rmtree(folder)
    risks = {name: api.predict(ward, "custom", f"embedding-lr@{name}", out)["falls"] for name in ("bert", "decoder")}
    assert not np.allclose(risks["bert"], risks["decoder"], atol=0.01)
    np.testing.assert_allclose(api.predict(ward, exported=tmp_path / "export")["falls"], risks["decoder"], atol=1e-6)


def test_two_folders_of_one_name_get_rows_that_can_be_told_apart(ward, out, tmp_path):
    folders = [str(tiny_model("bert", tmp_path / str(seed) / "model", seed)) for seed in (0, 1)]
    plan = RunPlan.of(
        "custom", "dspcr", api.RunOptions((ward,), out=out, encoder=[*folders, folders[0]], ablations=True)
    )
    rows = [planned.row for planned in plan.rows(plan.experiments, None)]
    assert len({row.model for row in rows}) == len(rows) and len({row.variant for row in rows}) == 2
    assert all(row.ablation_of in (None, f"dspcr@{row.variant}") for row in rows)


def test_llm_prompt_joins_the_board_of_the_other_models_with_its_model_and_questions(run, ward, out, tmp_path):
    llm = tiny_model("qwen3", tmp_path / "chat", chat_template=CHAT)
    run("llm-prompt", llm=str(llm), descriptions={"falls": "a fall"}, **QUICK)
    run("lr", **QUICK)
    board = board_of(out)
    assert [row.model for row in board.rows] == ["llm-prompt", "lr"]
    assert "--llm chat --describe 'falls=a fall'" in board.metadata.command
    assert any(remark.startswith("chat is given") and "have a fall?" in remark for remark in board.metadata.remarks)

    api.export(tmp_path / "export", "custom", "llm-prompt", out)
    shutil.rmtree(llm)
    every_step = api.predict(ward / "notes.csv", exported=tmp_path / "export")
    assert len(every_step) == 720 and every_step["falls"].between(0, 1).all()


def test_llm_prompt_runs_only_when_named_and_mistakes_are_told(run, ward, out, cache, tmp_path):
    options = api.RunOptions((ward,), out=out, encoder=str(tiny_encoder(cache)))
    names = [entry.card.name for entry in RunPlan.of("custom", "all", options).models]
    assert "embedding-lr" in names and "llm-prompt" not in names
    with pytest.raises(UserError, match="runs only when named"):
        run("lr", llm="maker/model")
    with pytest.raises(UserError, match="Did you mean 'falls'"):
        run("llm-prompt", llm=str(tiny_model("gpt2", tmp_path / "gpt2")), descriptions={"fall": "a fall"})
