import json
import stat

import pytest

from bench import api
from bench.core.errors import UserError
from bench.harness.store.cleanup import clear_cache, prune_results
from bench.harness.store.folder import FORMAT, Store
from tests.harness.support import started

SCORES = ["status", "mcc", "auroc", "brier"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_store_is_private_and_ignores_itself(out):
    Store.open(out)
    assert stat.S_IMODE(out.stat().st_mode) == 0o700
    assert (out / ".gitignore").read_text() == "*\n"


def test_a_folder_of_the_user_s_keeps_its_files_and_its_mode(tmp_path):
    (tmp_path / ".gitignore").write_text("mine\n")
    tmp_path.chmod(0o755)
    store = Store.open(tmp_path)
    assert (tmp_path / ".gitignore").read_text() == "mine\n" and stat.S_IMODE(tmp_path.stat().st_mode) == 0o755
    assert stat.S_IMODE(store.cache.root.stat().st_mode) == 0o700


def test_a_user_s_own_results_folder_is_not_taken_over(tmp_path):
    (tmp_path / "results").mkdir()
    with pytest.raises(UserError, match="not NoteRisk's"):
        Store.open(tmp_path)


def test_a_folder_that_the_system_refuses_is_a_plain_mistake(tmp_path):
    with pytest.raises(UserError, match="cannot hold the runs: File name too long"):
        Store.open(tmp_path / ("x" * 300))


def test_a_newer_store_is_refused_untouched(run, out):
    run("prevalence")
    (out / "store.json").write_text(json.dumps({"format": FORMAT + 1}))
    before = contents(out)
    with pytest.raises(UserError, match="Upgrade NoteRisk"):
        run("lr")
    assert contents(out) == before


@pytest.mark.parametrize("part", ["cache", "results"])
def test_damaged_files_are_made_again(run, counter, out, part):
    expected = run([counter, "lr"], trials=0, out=out.with_name("clean"))[SCORES]
    run(counter, trials=0)
    for path, content in contents(out / part).items():
        if content and path.name not in ("entry.json", ".gitignore"):
            path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    assert run([counter, "lr"], trials=0)[SCORES].equals(expected)


@pytest.mark.parametrize("kind", ["answers", "featurisers", "fits", "studies"])
def test_repeating_a_run_mends_what_predict_finds_damaged(run, counter, ward, out, kind):
    run(counter, trials=0)
    expected = api.predict(ward, "custom", "counter", out)
    for path in contents(out / "results" / kind):
        if path.name != "entry.json":
            path.write_bytes(b"{")
    with pytest.raises(UserError, match="Repeat the run"):
        api.predict(ward, "custom", "counter", out)
    run(counter, trials=0)
    assert api.predict(ward, "custom", "counter", out).equals(expected)


def test_a_full_disk_is_named_and_loses_nothing(run, counter, tmp_path):
    before = run("lr")
    (tmp_path / "counter.order").write_text("full")
    with pytest.raises(UserError, match="The disk is full"):
        run(counter)
    (tmp_path / "counter.order").unlink()
    assert run("lr").equals(before)
    assert run(counter).status["counter"] == "ok"


def test_clearing_and_pruning_keep_what_boards_name(run, counter, out, tmp_path):
    run(counter)
    with (tmp_path / "counter.py").open("a") as file:
        file.write("# edited\n")
    before, count, store = run(counter), len(started(tmp_path)), Store.existing(out)
    clear_cache(store)
    prune_results(store)
    assert len(list((store.results.root / "fits").iterdir())) == 2
    assert not list(store.cache.root.glob("[!.]*"))
    assert run(counter).equals(before) and len(started(tmp_path)) == count
