"""A store of each released format opens, whole, in this release.

Each archive is `runs` after `python -m tests.harness.test_released_stores NAME` at that release, for the models that
`ARCHIVES` gives it. Its patients are invented.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from bench import api
from bench.harness.boards.publish import publish
from bench.harness.store.folder import FORMAT
from tests.harness.support import write_ward

STORES = Path(__file__).with_name("stores")
ARCHIVES = {"format-1": ["cantrip", "ensemble", "lr", "tfidf-lr"], "format-1-more": ["history-xgboost", "retain"]}
ARCHIVES["format-2"] = ["cantrip", "combined", "ensemble", "history-xgboost", "tfidf-lr"]
PATIENTS = 80


def unpacked(name, folder):
    shutil.unpack_archive(STORES / f"{name}.tar.xz", folder / "runs", filter="data")
    return folder / "runs"


@pytest.mark.parametrize("name", sorted({*ARCHIVES, f"format-{FORMAT}"}))
def test_a_released_store_publishes_and_predicts_as_it_did(name, tmp_path):
    out = unpacked(name, tmp_path)
    scores = api.leaderboard(out).set_index("model").auroc.to_dict()
    assert scores == pytest.approx(json.loads((out / "auroc.json").read_text())) and sorted(scores) == ARCHIVES[name]
    assert publish(out, tmp_path / "public") == 1
    for model in ARCHIVES[name]:
        stored = api.predictions("custom", model, out).set_index(["patient_id", "time"])[["falls", "sepsis"]]
        scored = api.predict(write_ward(tmp_path / "ward", PATIENTS), "custom", model, out)
        np.testing.assert_allclose(scored.set_index(["patient_id", "time"]).loc[stored.index], stored, atol=1e-4)


def test_a_released_store_takes_new_runs_and_keeps_its_models(tmp_path):
    out, ward = unpacked("format-1-more", tmp_path), write_ward(tmp_path / "ward", PATIENTS)
    before = api.predict(ward, "custom", "retain", out)
    assert json.loads((out / "store.json").read_text())["format"] == 1
    api.run("custom", "lr", api.RunOptions(data=(ward,), out=out, profile="quick", seeds=1, trials=0))
    assert json.loads((out / "store.json").read_text())["format"] == FORMAT
    assert api.predict(ward, "custom", "retain", out).equals(before)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        out, ward = Path(folder, "runs"), write_ward(Path(folder, "ward"), PATIENTS)
        options = api.RunOptions(data=(ward,), out=out, profile="quick", seeds=1, trials=0)
        rows = api.run("custom", ARCHIVES[sys.argv[1]], options)
        (out / "auroc.json").write_text(rows.set_index("model").auroc.to_json())
        for part in ("cache", "boards", "activity", "results/.locks"):
            shutil.rmtree(out / part)
        shutil.make_archive(str(STORES / sys.argv[1]), "xztar", out)
