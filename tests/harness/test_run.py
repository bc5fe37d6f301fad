import shutil
from functools import partial

import pytest

from bench import api
from bench.core.errors import UserError
from bench.core.predictions import FitReport
from bench.harness.store.folder import Store
from bench.harness.store.manifest import manifests
from bench.harness.training import fit
from tests.harness.support import read_rows, started, write_chronologies, write_counter, write_rows, write_ward


def boards(out):
    return {manifest.location: set(manifest.rows) for manifest in manifests(Store.existing(out))}


def test_a_run_tunes_then_trains_each_seed_and_reuses_the_winning_trial(run, counter, tmp_path):
    row = run(counter, seeds=5, trials=3).loc["counter"]
    assert (row.status, row.seeds) == ("ok", 5)
    assert row.auroc_low < row.auroc < row.auroc_high and row.auroc > 0.7
    fits = started(tmp_path)
    assert fits[0] == "counter 0 {'noise': 0.3, 'prior': 2}"
    assert [fit.split()[1] for fit in fits] == list("0001234")
    assert len({fit.split(maxsplit=2)[2] for fit in fits[3:]}) == 1


def test_a_finished_run_trains_nothing_until_its_model_is_edited(run, counter, tmp_path):
    first = run(counter)
    count = len(started(tmp_path))
    assert run(counter).equals(first)
    assert len(started(tmp_path)) == count
    with (tmp_path / "counter.py").open("a") as file:
        file.write("# edited\n")
    run(counter)
    assert len(started(tmp_path)) == 2 * count


def test_results_follow_the_data_s_content_and_not_its_path(run, counter, ward, tmp_path):
    run(counter)
    count, copy = len(started(tmp_path)), shutil.copytree(ward, tmp_path / "elsewhere" / "ward")
    run(counter, data=(copy,))
    assert len(started(tmp_path)) == count
    write_ward(copy, seed=1)
    run(counter, data=(copy,))
    assert len(started(tmp_path)) == 2 * count


def test_a_study_that_is_extended_equals_one_that_was_never_stopped(run, counter, tmp_path):
    run(counter, trials=6, seeds=1)
    resumed = run(counter, trials=12, seeds=1)
    trials = started(tmp_path)
    unbroken = run(counter, trials=12, seeds=1, out=tmp_path / "other")
    assert started(tmp_path) == trials * 2 and len(trials) == 12
    assert resumed.mcc.equals(unbroken.mcc)


def test_test_labels_change_nothing_that_is_learned(run, counter, ward, out, tmp_path):
    flipped = shutil.copytree(ward, tmp_path / "flipped")
    rows = read_rows(ward / "labels.csv")
    write_rows(
        flipped / "labels.csv", [r | {"falls": 1 - int(r["falls"])} if r["split"] == "test" else r for r in rows]
    )
    run([counter, "lr"])
    run([counter, "lr"], data=(flipped,))
    for model in ("counter", "lr"):
        ours, theirs = (api.predictions("custom", model, out, board=name) for name in ("ward", "flipped"))
        assert ours[["falls", "sepsis"]].equals(theirs[["falls", "sepsis"]])


def test_a_model_extends_its_board_and_other_budgets_get_their_own(run, out):
    run("lr", trials=None, seeds=5)
    assert list(run("prevalence", trials=None, seeds=5).index) == ["prevalence"]
    run("lr", trials=0, seeds=5)
    run("lr", trials=None, seeds=5, validation_only=True)
    assert boards(out) == {
        "ward/strict-quick/custom": {"lr", "prevalence"},
        "ward/strict-quick-trials-0/custom": {"lr"},
        "ward/strict-quick-validation/custom": {"lr"},
    }
    assert (out / "boards/ward/strict-quick/custom.md").is_file()


def test_validation_only_hides_test_scores_and_shares_its_fits(run, counter, out, tmp_path):
    hidden = run(counter, validation_only=True)
    count = len(started(tmp_path))
    assert set(api.leaderboard(out).split) == {"valid"}
    shown = run(counter)
    assert len(started(tmp_path)) == count
    assert (shown.auroc != hidden.auroc).all()


def test_other_data_of_the_same_name_never_takes_over_a_board(run, out, tmp_path):
    run("lr")
    run("prevalence", data=(write_ward(tmp_path / "second" / "ward", seed=2),))
    assert sorted(map(sorted, boards(out).values())) == [["lr"], ["prevalence"]]


def test_another_label_of_the_same_files_gets_its_own_board(run, out):
    run("lr", read=api.ReadOptions({"labels": "falls"}))
    run("prevalence", read=api.ReadOptions({"labels": "sepsis"}))
    assert sorted(map(sorted, boards(out).values())) == [["lr"], ["prevalence"]]


def test_rows_of_edited_data_leave_the_board(run, out, tmp_path, caplog):
    data = write_ward(tmp_path / "ward")
    run("lr", data=(data,))
    run("prevalence", data=(write_ward(data, seed=3),))
    assert list(boards(out).values()) == [{"prevalence"}]
    assert "lr left the board" in caplog.text


def test_rows_of_edited_observations_leave_the_board_though_times_and_labels_stay(out, tmp_path):
    options = api.RunOptions(data=(write_chronologies(tmp_path / "nine"),), out=out, profile="quick", trials=0)
    assert dict(api.run("hapi", "lr,tfidf-lr", options)[["model", "status"]].values) == {
        "lr": "ok",
        "tfidf-lr": "skipped",
    }
    write_chronologies(tmp_path / "nine", sign="")
    api.run("hapi", "prevalence", options)
    assert list(boards(out).values()) == [{"prevalence"}]


def test_an_ablation_overrides_the_tuned_settings(run, counter, tmp_path):
    rows = run(counter, ablations=True)
    assert rows.ablation_of["counter-noisy"] == "counter"
    assert rows.auroc["counter-noisy"] < rows.auroc["counter"]
    tuned, ablated = started(tmp_path)[-3], started(tmp_path)[-1]
    assert "'noise': 3.0" in ablated and ablated.split("'prior'")[1] == tuned.split("'prior'")[1]


@pytest.mark.parametrize(("order", "reason"), [("raise", "KeyError in counter.py"), ("nan", "NaN")])
def test_a_failure_is_a_row_and_the_next_run_retries_it(run, counter, tmp_path, order, reason):
    (tmp_path / "counter.order").write_text(order)
    rows = run([counter, "lr"])
    assert dict(rows.status) == {"lr": "ok", "counter": "failed"}
    assert reason in rows.reason["counter"]
    (tmp_path / "counter.order").unlink()
    assert run(counter).status["counter"] == "ok"


def test_timing_is_a_fit_of_its_own(run, counter, out):
    run(counter, timing=True)
    run(counter)
    [manifest] = manifests(Store.existing(out))
    assert manifest.rows["counter"].timing not in ("", *manifest.rows["counter"].fit_keys)


def test_the_ensemble_follows_its_members(run, counter, out, tmp_path):
    assert run([counter, "prevalence", "ensemble"]).status["ensemble"] == "skipped"
    run(["lr", write_counter(tmp_path, "second")])
    rows = api.leaderboard(out).set_index("model")
    members = rows.loc[["counter", "lr", "second"]]
    assert rows.auroc["ensemble"] > members.auroc.min()
    assert rows.fit_seconds["ensemble"] == pytest.approx(members.fit_seconds.sum(), rel=0.05)


def test_a_split_with_one_class_is_refused_with_its_file_and_column(run, tmp_path):
    data = write_ward(tmp_path / "ward")
    rows = read_rows(data / "labels.csv")
    write_rows(
        data / "labels.csv", [row | {"falls": 0, "sepsis": 0} if row["split"] == "valid" else row for row in rows]
    )
    with pytest.raises(UserError, match=r"valid split.*'falls'.*labels\.csv"):
        run("lr", data=(data,))


def test_options_take_paths_as_text(ward, out):
    given = api.RunOptions(data=str(ward), out=str(out), task=api.TaskOptions(terminology=str(ward / "terms.csv")))
    assert given == api.RunOptions(data=(ward,), out=out, task=api.TaskOptions(terminology=ward / "terms.csv"))


def test_a_board_names_the_rows_whose_thresholds_an_earlier_release_chose(run, out, monkeypatch):
    monkeypatch.setattr(fit, "FitReport", partial(FitReport, scoring=1))
    run("lr")
    monkeypatch.undo()
    run("tfidf-lr")
    (board,) = (out / "boards").rglob("custom.md")
    assert "An earlier release chose the thresholds of lr." in board.read_text()


def test_a_model_whose_library_is_absent_is_skipped_with_the_reason(run, monkeypatch):
    monkeypatch.setattr("bench.harness.plan.find_spec", lambda name: None)
    rows = run(["w2v-svm", "prevalence"])
    assert rows.status.to_dict() == {"prevalence": "ok", "w2v-svm": "skipped"} and "gensim" in rows.reason["w2v-svm"]


def test_an_ensemble_that_keeps_combined_has_its_scores(run, out):
    rows = run(["combined", "svm", "ensemble"])
    scores = ["auroc", "mcc", "brier"]
    assert rows.loc["ensemble", scores].tolist() == pytest.approx(rows.loc["combined", scores].tolist(), abs=1e-6)


def test_a_rerun_that_fails_does_not_lose_the_trained_model(run, counter, out, ward, tmp_path):
    run(counter)
    (tmp_path / "counter.order").write_text("raise")
    assert run(counter, threads=2).status["counter"] == "failed"
    assert len(api.predict(ward / "notes.csv", "custom", "counter", out))
