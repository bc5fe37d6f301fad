from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from bench.core.predictions import FitReport, Predictions, sigmoid
from bench.report.aggregate.gain import gains
from bench.report.aggregate.scored import ScoredBoard
from bench.report.console import json_rows, ranking_text
from bench.report.pages import write_board
from bench.report.summarise import summarise
from tests.report.boards import board, given, notes_and_table, truth_of


def test_a_board_says_what_the_notes_add_and_groups_its_rows(tmp_path):
    made = notes_and_table(1.0, np.random.default_rng(0))
    summary = summarise(made)
    rows = {row["model"]: row for row in json_rows(summary)}
    (baseline,), combined = summary.gain.baselines, rows["combined"]
    assert [row["gain"] for row in rows.values()] == pytest.approx(
        [row["auroc"] - rows[baseline]["auroc"] for row in rows.values()]
    )
    assert 0 < combined["gain_low"] < combined["gain"] < combined["gain_high"]
    assert (combined["reads"], rows[baseline]["gain_low"], rows[baseline]["gain_high"]) == ("both", 0, 0)
    sentence = f"The notes add {combined['gain']:+.3f} ({combined['gain_low']:+.3f} to {combined['gain_high']:+.3f})"
    for text in ranking_text(summary), write_board(summary, tmp_path, figures=False).read_text():
        assert sentence in text
        assert "a gain beyond chance" in text
        assert "notes and structured data" in text


def test_each_fold_takes_the_row_that_is_best_on_its_own_validation_data():
    random = np.random.default_rng(0)
    truth = truth_of(np.arange(400) % 2, fold=np.arange(400) // 200)
    y, first = truth.labels[:, 0], truth.fold == 0
    strong, weak = (sigmoid(size * y + random.normal(size=400)) for size in (2, 0.5))

    def made(a, b):
        rows = [given(name, truth, risks, reads="structured") for name, risks in {"a": a, "b": b}.items()]
        return board(truth, [*rows, given("notes", truth, strong, reads="notes")])

    validation = made(np.where(first, strong, weak), np.where(first, weak, strong))
    summary = summarise(replace(made(weak, strong), validation=validation))
    assert (summary.gain.baselines, summary.gain.combined) == (["a", "b"], False)
    lead = roc_auc_score(y[first], strong[first]) - roc_auc_score(y[first], weak[first])
    assert summary.gain.difference.mean == pytest.approx(lead / 2)
    assert "The notes alone differ from the structured data" in ranking_text(summary)


def test_without_a_structured_row_there_is_no_gain():
    made = notes_and_table(1.0, np.random.default_rng(0), 100)
    notes_only = replace(made.validation, rows=tuple(row for row in made.rows if row.reads == "notes"))
    assert gains(ScoredBoard(replace(made, validation=notes_only))) == (None, {})


@pytest.mark.parametrize("folds", [1, 3])
def test_notes_that_only_repeat_the_table_add_nothing(folds):
    """A short copy of tests/benchmarks/simulate_intervals.py."""
    random, runs = np.random.default_rng(1), 25
    found = [gains(ScoredBoard(notes_and_table(0, random, 300, folds)))[0].difference for _ in range(runs)]
    assert sum(not gain.holds_zero for gain in found) <= stats.binom.ppf(0.99, runs, 0.05)


def test_a_row_that_left_the_notes_out_is_not_said_to_prove_them_useless():
    truth = truth_of(np.arange(400) % 2)
    risks = sigmoid(truth.labels[:, 0] + np.random.default_rng(0).normal(size=400))
    made = board(truth, [given(reads, truth, risks, reads=reads) for reads in ("structured", "both")])
    text = " ".join(ranking_text(summarise(replace(made, validation=made))).split())
    assert "More patients could still show a small gain" in text and "The notes add" not in text


def test_rows_that_cross_fit_are_chosen_by_all_their_held_out_predictions():
    truth, noise = truth_of(np.arange(400) % 2), np.random.default_rng(0).normal(size=400)

    def cross_fitted(name, size, auroc):
        row, predictions = given(name, truth, sigmoid(size * truth.labels[:, 0] + noise), reads="structured")
        return row, Predictions(((replace(predictions.fits[0][0], report=FitReport(cross_validated_auroc=auroc)),),))

    notes = given("notes", truth, sigmoid(noise), reads="notes")
    made = board(truth, [cross_fitted("lucky", 2, 0.7), cross_fitted("better", 1, 0.8), notes])
    assert summarise(replace(made, validation=made)).gain.baselines == ["better"]
