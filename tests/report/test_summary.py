import subprocess
import sys
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st
from sklearn import metrics

from bench.core.predictions import sigmoid
from bench.core.results import Row
from bench.report.console import json_rows, ranking_text
from bench.report.details import Score
from bench.report.pages import publish, write_board
from bench.report.summarise import summarise
from bench.report.summary import Summary
from tests.report.boards import board, given, ground_truth, row, truth_of

BOARD = board()


def stored(summary):
    return msgspec.json.decode(msgspec.json.encode(summary), type=Summary)


@pytest.fixture(scope="module")
def summary():
    return stored(summarise(BOARD))


def mean_mcc(model, subset=slice(None)):
    own, truth = BOARD.predictions[model], BOARD.truth.labels[subset]
    return np.mean([metrics.matthews_corrcoef(truth, (own.risks(s) >= own.thresholds(s))[subset]) for s in own.seeds])


def test_the_ranking_has_marks_and_no_ablation(summary):
    assert [(row.rank, row.model, row.tied) for row in summary.ranked] == [
        (1, "close", True),
        (2, "dspcr", True),
        (3, "weak", False),
        (4, "timing-only", False),
        (5, "prevalence", False),
    ]


@settings(max_examples=12, deadline=None)
@for_all(st.integers(0, 1000), st.sampled_from(["mcc", "auroc", "auprc", "f1", "brier", "net_benefit"]))
def test_a_row_is_marked_exactly_when_its_difference_from_the_leader_may_be_zero(seed, rank_by):
    truth = ground_truth(80, seed=seed, visits=1)
    rows = [row(f"noise-{noise}", truth, noise, seeds=3) for noise in (0.2, 1, 2, 8)]
    found = json_rows(summarise(board(replace(truth, subgroups={}, subsets={}), rows, rank_by=rank_by, threshold=0.3)))
    assert found[0][rank_by] == (min if rank_by == "brier" else max)(own[rank_by] for own in found)
    for own in found:
        assert own["difference"] == pytest.approx(own[rank_by] - found[0][rank_by])
        assert own["tied"] is (own["difference_low"] <= 0 <= own["difference_high"])


def test_the_headline_quotes_the_intervals_that_the_marks_come_from(summary):
    control = summary.difference(summary.row("timing-only"))
    gap = f"{-control.mean:.3f} ({-control.high:.3f} to {-control.low:.3f}) above timing-only"
    text = ranking_text(summary)
    assert f"The best model, close, has an MCC of {mean_mcc('close'):.3f}." in text
    for words in (gap, "above prevalence", "below the best possible", "broken failed: The loss", "Synthetic"):
        assert words in text


def test_any_two_rows_are_compared(summary):
    weak, dspcr = summary.row("weak"), summary.row("dspcr")
    assert summary.difference(dspcr, weak).mean == pytest.approx(mean_mcc("dspcr") - mean_mcc("weak"))
    assert summary.difference(weak, dspcr, "auroc") == -summary.difference(dspcr, weak, "auroc")


def test_ablations_are_paired_differences(summary):
    difference = summary.difference(summary.row("dspcr-b"))
    assert difference.mean == pytest.approx(mean_mcc("dspcr-b") - mean_mcc("dspcr"))
    assert difference.low < difference.mean < difference.high < 0
    assert (summary.row("dspcr-b").tied, summary.row("dspcr-k8").tied) == (False, True)


def test_pairing_cancels_the_chance_that_two_rows_share():
    full, predictions = row("lr", BOARD.truth, 1, seeds=1)
    found = summarise(board(rows=[(full, predictions), (Row("lr-b", ablation_of="lr"), predictions)]))
    assert found.rows[0].scores["mcc"].high - found.rows[0].scores["mcc"].low > 0.1
    assert vars(found.difference(found.rows[1])) == pytest.approx(vars(Score(0, 0, 0)), abs=1e-6)


@pytest.mark.parametrize("cases", [1, 4])
def test_too_few_cases_give_no_interval_and_no_verdict(cases, tmp_path):
    """Each case has ten positive examples, and is still one patient."""
    truth = ground_truth(100, visits=10)
    truth.labels[:, 0] = truth.person < cases
    rows = [row("lr", truth, 1), row("lr-b", truth, 2, ablation_of="lr"), row("prevalence", truth, None, control=True)]
    found = summarise(board(truth, rows))
    for own in json_rows(found):
        assert own["mcc"] is not None
        assert {value for name, value in own.items() if name.endswith(("_low", "_high", "tied"))} == {None}
    for text in ranking_text(found), write_board(found, tmp_path, figures=True).read_text():
        assert f"Too few cases for an interval or a verdict: the test set has only {cases} patient" in text
        assert not {"=", "best"} & set(text.replace("The best model's risks", "").split())


def test_one_rare_label_does_not_cost_the_others_their_verdict():
    truth = ground_truth(200, labels=3, visits=1)
    truth.labels[:, 2] = truth.person < 2
    found = summarise(board(truth, [row("lr", truth, 0.3), row("prevalence", truth, None, control=True)]))
    assert [row.tied for row in found.rows] == [True, False]
    assert [label.best["auroc"].low is None for label in found.labels] == [False, False, True]


def test_json_rows_have_every_row_and_the_same_keys(summary):
    found = {row["model"]: row for row in json_rows(summary)}
    assert set(found) == {row.model for row in BOARD.rows}
    assert len({tuple(row) for row in found.values()}) == 1
    weak, broken = found["weak"], found["broken"]
    assert [weak[key] for key in ("dataset", "task", "split", "status", "seeds")] == ["ward", "hapi", "test", "ok", 2]
    assert [weak[key] for key in ("examples", "patients", "gain", "net_benefit")] == [600, 200, None, None]
    assert weak["mcc"] == pytest.approx(mean_mcc("weak"))
    assert weak["auroc_low"] < weak["auroc"] < weak["auroc_high"]
    assert weak["fit_seconds"] * weak["trained_per_second"] == pytest.approx(12_000)
    assert found["close"]["alone_seconds"] == 1.5
    assert [broken[key] for key in ("status", "reason", "seeds", "mcc")] == ["failed", "The loss became NaN.", 0, None]


def test_the_best_possible_score_is_the_true_risks(summary):
    expected = metrics.roc_auc_score(BOARD.truth.labels, BOARD.truth.true_risk)
    assert summary.best_possible.scores["auroc"].mean == pytest.approx(expected)


def test_groups_are_scored_on_their_own_examples(summary):
    (women, men), (kept,) = summary.subgroups[0].groups, summary.subsets[0].groups
    sex = BOARD.truth.subgroups["sex"]
    for group, subset in (women, sex == "F"), (men, sex == "M"), (kept, BOARD.truth.subsets["without deaths"]):
        expected = np.mean([BOARD.predictions["close"].risks(seed)[subset].sum() ** -1 for seed in (0, 1)])
        assert group.examples == subset.sum()
        assert group.models["weak"]["mcc"] == pytest.approx(mean_mcc("weak", subset))
        assert group.best["mcc"].mean == pytest.approx(mean_mcc("close", subset))
        assert group.best["oe_ratio"].mean == pytest.approx(group.positives[0] * expected)


def test_every_held_out_group_is_shown():
    truth = ground_truth(300, visits=1, folds=3)
    truth = replace(truth, subgroups={"site": (truth.person // 10).astype(str), "age": (truth.person % 30).astype(str)})
    found = summarise(board(truth, [row("lr", truth, 1, seeds=1, clusters=2)], split_by="site"))
    assert [len(column.groups) for column in found.subgroups] == [30, 20]
    assert "lr in the 20 largest of 30 held-out groups of site" in ranking_text(found)
    assert sum(profile.examples for profile in found.rows[0].clusters.profiles) == 100


def test_clusters_account_for_every_example(summary):
    clusters = summary.row("dspcr").clusters
    assert sum(profile.positives[0] for profile in clusters.profiles) == BOARD.truth.labels.sum()
    assert sum(cell.moves for cell in clusters.transitions) == 200 * 2


def test_the_order_of_rows_changes_nothing(summary):
    assert stored(summarise(replace(BOARD, rows=BOARD.rows[::-1]))) == summary


def test_a_label_with_one_class_is_named():
    truth = ground_truth(40, labels=2)
    truth.labels[:, 1] = 0
    text = ranking_text(summarise(board(truth, [row("lr", truth, 1)])))
    assert "only one class of label1" in text
    assert "MCC over 1 of 2 labels" in text


def test_a_control_in_first_place_is_explained():
    truth = ground_truth(60)
    text = ranking_text(summarise(board(truth, [row("lr", truth, 20), row("timing-only", truth, 0.1, control=True)])))
    assert "below timing-only" in text
    assert "The control timing-only ranks first. It reads when notes were written" in text


def test_scores_made_elsewhere_are_marked():
    found = summarise(board(rows=[row("vendor", BOARD.truth, 1, trained_here=False)]))
    assert "vendor (not trained here)" in ranking_text(found)
    assert json_rows(found)[0]["trained_here"] is False


def test_classes_get_a_top_1_accuracy_over_the_examples_whose_class_is_known():
    random = np.random.default_rng(0)
    kind, known = random.integers(3, size=200), np.arange(200) >= 20
    labels = np.column_stack([np.eye(3)[kind], random.random(200) < 0.5])
    truth, risks = truth_of(labels, np.tile(known[:, None], 4)), sigmoid(random.normal(size=labels.shape) + labels)
    (found,) = json_rows(summarise(board(truth, [given("lr", truth, risks)], classes=("label0", "label1", "label2"))))
    assert found["top1_accuracy"] == pytest.approx(metrics.accuracy_score(kind[known], risks[known, :3].argmax(1)))
    assert found["top1_accuracy_high"] - found["top1_accuracy_low"] == pytest.approx(0.15, abs=0.02)


@pytest.mark.parametrize("synthetic", [True, False])
@pytest.mark.parametrize("case", ["one class", "one example", "all failed", "orphan", "empty subset", "all unknown"])
def test_odd_boards_are_published(case, synthetic, tmp_path):
    truth = ground_truth(1, visits=1) if case == "one example" else ground_truth(60)
    rows = [row("lr", truth, 1, clusters=1), row("prevalence", truth, None, control=True)]
    if case == "one class":
        truth.labels[:] = 0
    elif case == "all failed":
        rows = [Row("lr", "failed", reason="No memory.")]
    elif case == "orphan":
        rows = [Row("lr", "failed"), row("lr-b", truth, 1, ablation_of="lr"), Row("lr-c", "failed", ablation_of="lr")]
    elif case == "empty subset":
        rows, truth = rows[1:], replace(truth, subsets={"nobody": np.zeros(180, bool)})
    elif case == "all unknown":
        truth = replace(truth, weights=np.zeros((180, 1), np.float32))
    made = board(truth, rows, synthetic=synthetic, daily=True)
    summary = stored(summarise(made))
    publish([summary], tmp_path)
    for text in ranking_text(summary), (tmp_path / "ward/strict-quick/hapi.md").read_text():
        assert all(row.model in text for row in made.rows)
        assert not {"nan", "None"} & set(text.split())


def test_printing_a_stored_summary_imports_nothing_heavy():
    code = "import sys, bench.report.console, bench.report.pages, bench.scoring.calibration; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scipy", "sklearn", "matplotlib", "pyarrow", "pandas", "torch"} & set(loaded)
