"""A run keeps all that shaped its input, keeps its models when the data changes, and keeps nothing of new notes."""

import tempfile

from bench import api
from bench.harness.inference.stored_run import StoredRun
from bench.harness.store.cleanup import prune_results
from bench.harness.store.folder import Store
from bench.harness.store.manifest import all_manifests
from tests.harness.support import read_rows, write_rows, write_ward


def files(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


def test_predict_reads_by_the_run_s_text_rules_and_not_by_today_s(run, out, tmp_path, monkeypatch):
    (tmp_path / "rules.toml").write_text('[negated]\nforward = ["sans"]')
    texts = {"signed": "alert, eating, rigors", "denied": "alert, eating, sans rigors"}
    write_rows(tmp_path / "notes.csv", [{"patient_id": name, "text": text} for name, text in texts.items()])
    monkeypatch.setenv("NOTERISK_RULES", str(tmp_path / "rules.toml"))
    run("lr", trials=0)
    api.export(tmp_path / "export", "custom", "lr", out)
    right = api.predict(tmp_path / "notes.csv", "custom", "lr", out).set_index("patient_id").sepsis
    assert right["denied"] < 0.3 < 0.7 < right["signed"]
    monkeypatch.delenv("NOTERISK_RULES")
    for place in ({"task": "custom", "model": "lr", "out": out}, {"exported": tmp_path / "export"}):
        assert api.predict(tmp_path / "notes.csv", **place).set_index("patient_id").sepsis.equals(right)


def test_predict_writes_nothing_to_the_store_and_leaves_nothing_behind(run, out, ward, tmp_path, monkeypatch):
    run("lr", trials=0)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    before = files(out)
    assert len(api.predict(write_ward(tmp_path / "new", 20, seed=1), "custom", "lr", out)) == 20
    assert files(out) == before and not any((tmp_path / "scratch").iterdir())


def test_models_outlive_an_edit_of_the_data_until_they_are_trained_again(run, out, tmp_path):
    data = write_ward(tmp_path / "ward")
    run(["lr", "tfidf-lr"], data=data, trials=0)
    notes = read_rows(data / "notes.csv")
    write_rows(tmp_path / "notes.csv", notes[:9])
    risks = api.predict(tmp_path / "notes.csv", "custom", "tfidf-lr", out)
    write_rows(data / "notes.csv", [*notes, notes[0] | {"text": "one more note"}])
    run("lr", data=data, trials=0)
    prune_results(Store.existing(out))
    assert set(api.leaderboard(out).model) == {"lr"}
    api.export(tmp_path / "export", "custom", "tfidf-lr", out)
    assert api.predict(tmp_path / "notes.csv", "custom", "tfidf-lr", out).equals(risks)
    assert len(api.predict(tmp_path / "notes.csv", exported=tmp_path / "export")) == len(risks)
    assert not StoredRun.choose(out, "custom", "lr", None, None).manifest.superseded
    run("tfidf-lr", data=data, trials=0)
    prune_results(Store.existing(out))
    assert [manifest.superseded for manifest in all_manifests(Store.existing(out))] == [0]
