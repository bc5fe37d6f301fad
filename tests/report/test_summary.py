import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from bench.core.results import Row
from bench.report.console import json_rows, ranking_text
from bench.report.pages import publish
from bench.report.summary import summarise
from tests.report.boards import answers, board, row

BOARD = board()


@pytest.fixture(scope="module")
def summary():
    return json.loads(json.dumps(summarise(BOARD), allow_nan=False))


@pytest.fixture
def rows(summary):
    return {row["model"]: row for row in summary["rows"]}


def mean_mcc(model, subset=slice(None)):
    fits = [fit for (fit,) in BOARD.predictions[model].fits]
    truth = BOARD.truth.labels[subset]
    return np.mean([metrics.matthews_corrcoef(truth, fit.calibration.decisions(fit.logits)[subset]) for fit in fits])


def test_the_ranking_has_ties_and_no_ablation(summary):
    ranked = [(row["rank"], row["model"], row["tied"]) for row in summary["rows"] if row["rank"]]
    assert ranked == [
        (1, "close", True),
        (2, "dspcr", True),
        (3, "weak", False),
        (4, "timing-only", False),
        (5, "prevalence", False),
    ]


def test_ablations_are_paired_differences(rows):
    difference = rows["dspcr-b"]["difference"]["mcc"]
    assert difference["mean"] == pytest.approx(mean_mcc("dspcr-b") - mean_mcc("dspcr"))
    assert difference["low"] < difference["mean"] < difference["high"] < 0
    assert (rows["dspcr-b"]["tied"], rows["dspcr-k8"]["tied"]) == (False, True)


def test_pairing_cancels_the_chance_that_two_rows_share():
    same = row("lr", BOARD.truth, 1, seeds=1)
    full, copy = summarise(board(BOARD.truth, (same, (Row("lr-b", ablation_of="lr"), same[1]))))["rows"]
    assert full["scores"]["mcc"]["high"] - full["scores"]["mcc"]["low"] > 0.1
    assert copy["difference"]["mcc"] == {"mean": 0, "low": 0, "high": 0}


def test_json_rows_have_every_row_and_the_same_keys(summary):
    found = {row["model"]: row for row in json_rows(summary)}
    assert set(found) == {row.model for row in BOARD.rows}
    assert len({tuple(row) for row in found.values()}) == 1
    weak, broken = found["weak"], found["broken"]
    assert [weak[key] for key in ("dataset", "task", "split", "status", "seeds")] == ["ward", "hapi", "test", "ok", 2]
    assert weak["mcc"] == pytest.approx(mean_mcc("weak"))
    assert weak["auroc_low"] < weak["auroc"] < weak["auroc_high"]
    assert weak["fit_seconds"] * weak["trained_per_second"] == pytest.approx(12_000)
    assert found["close"]["alone_seconds"] == 1.5
    assert [broken[key] for key in ("status", "reason", "seeds", "mcc")] == ["failed", "The loss became NaN.", 0, None]


def test_the_console_names_failures_controls_and_synthetic_data(summary):
    text = ranking_text(summary)
    assert f"The best model, close, has an MCC of {mean_mcc('close'):.3f}." in text
    assert f"{mean_mcc('close') - mean_mcc('timing-only'):.3f} (" in text
    for words in (
        "above prevalence",
        "above timing-only",
        "below the best possible",
        "broken failed: The loss",
        "Synthetic",
    ):
        assert words in text


def test_the_best_possible_score_is_the_true_risks(summary):
    expected = metrics.roc_auc_score(BOARD.truth.labels, BOARD.truth.true_risk)
    assert summary["best_possible"]["scores"]["auroc"]["mean"] == pytest.approx(expected)


def test_groups_are_scored_on_their_own_examples(summary):
    women, men = summary["subgroups"][0]["groups"]
    (kept,) = summary["sensitivity"][0]["groups"]
    sex = BOARD.truth.subgroups["sex"]
    for group, subset in (women, sex == "F"), (men, sex == "M"), (kept, BOARD.truth.sensitivity["without deaths"]):
        assert group["examples"] == subset.sum()
        assert group["models"]["weak"]["mcc"] == pytest.approx(mean_mcc("weak", subset))
        assert group["leader"]["mcc"]["mean"] == pytest.approx(mean_mcc("close", subset))


def test_clusters_and_bins_account_for_every_example(summary, rows):
    clusters, positives = rows["dspcr"]["clusters"], BOARD.truth.labels.sum()
    assert sum(profile["positives"][0] for profile in clusters["profiles"]) == positives
    assert sum(cell["moves"] for cell in clusters["transitions"]) == 200 * 2
    for curve in summary["curves"]:
        found = np.cumsum([one["positives"] for one in curve["bins"]])
        assert found[-1] == positives
        assert round(curve["threshold"]["sensitivity"] * positives) in found


def test_the_order_of_rows_changes_nothing(summary):
    assert summarise(replace(BOARD, rows=BOARD.rows[::-1])) == summary


def test_a_label_with_one_class_is_named():
    truth = answers(40, labels=2)
    truth.labels[:, 1] = 0
    assert "only one class of label1" in ranking_text(summarise(board(truth, [row("lr", truth, 1)])))


def test_a_control_in_first_place_is_not_hidden():
    truth = answers(60)
    text = ranking_text(summarise(board(truth, [row("lr", truth, 20), row("timing-only", truth, 0.1, control=True)])))
    assert "below timing-only" in text


@pytest.mark.parametrize("synthetic", [True, False])
@pytest.mark.parametrize("case", ["one class", "one example", "all failed", "orphan", "empty subset"])
def test_odd_boards_are_published(case, synthetic, tmp_path):
    truth = answers(1, visits=1) if case == "one example" else answers(60)
    rows = [row("lr", truth, 1, clusters=1), row("prevalence", truth, None, control=True)]
    if case == "one class":
        truth.labels[:] = 0
    elif case == "all failed":
        rows = [Row("lr", "failed", reason="No memory.")]
    elif case == "orphan":
        rows = [Row("lr", "failed"), row("lr-b", truth, 1, ablation_of="lr"), Row("lr-c", "failed", ablation_of="lr")]
    elif case == "empty subset":
        rows, truth = rows[1:], replace(truth, sensitivity={"nobody": np.zeros(180, bool)})
    summary = summarise(board(truth, rows, synthetic=synthetic))
    publish([summary], tmp_path)
    for text in ranking_text(summary), (tmp_path / "ward/strict-quick/hapi.md").read_text():
        assert all(row.model in text for row in board(truth, rows).rows)
        assert not {"nan", "None"} & set(text.split())


def test_printing_a_stored_summary_imports_nothing_heavy():
    code = "import sys, bench.report.console, bench.report.pages, bench.scoring.calibration; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scipy", "sklearn", "matplotlib", "pyarrow", "pandas", "torch"} & set(loaded)
