import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from bench.scoring.bootstrap import Predictions, Scorer, group_scores
from bench.scoring.metrics import calibration_error, macro_auroc, macro_mcc

seeds = st.integers(0, 2**32 - 1)


def example(seed, size=60, labels=1, decimals=1):
    """Rounded ranks, so that many tie. Each label has both classes."""
    random = np.random.default_rng(seed)
    truth = (random.random((size, labels)) < random.uniform(0.1, 0.9, labels)).astype(np.int8)
    truth[:2] = [[0], [1]]
    ranks = (random.normal(size=truth.shape) + truth).round(decimals).astype(np.float32)
    return truth, Predictions(ranks, 1 / (1 + np.exp(-ranks.astype(float))), ranks > random.normal())


def points(truth, predictions):
    return Scorer(truth, np.arange(len(truth)), resamples=0).score(predictions)


def reference(truth, predictions, label=0, weights=None):
    y, ranks, p, alerts = (a[:, label] for a in (truth, *vars(predictions).values()))
    return {
        "mcc": metrics.matthews_corrcoef(y, alerts, sample_weight=weights),
        "auroc": metrics.roc_auc_score(y, ranks, sample_weight=weights),
        "auprc": metrics.average_precision_score(y, ranks, sample_weight=weights),
        "accuracy": metrics.accuracy_score(y, alerts, sample_weight=weights),
        "sensitivity": metrics.recall_score(y, alerts, sample_weight=weights),
        "specificity": metrics.recall_score(y, alerts, pos_label=0, sample_weight=weights),
        "precision": metrics.precision_score(y, alerts, zero_division=0, sample_weight=weights),
        "f1": metrics.f1_score(y, alerts, sample_weight=weights),
        "brier": metrics.brier_score_loss(y, p, sample_weight=weights),
    }


@given(seeds, st.integers(2, 300), st.sampled_from([-2, 0, 1, 6]))
def test_scores_equal_scikit_learns_from_all_tied_to_none(seed, size, decimals):
    truth, predictions = example(seed, size, decimals=decimals)
    expected, found = reference(truth, predictions), points(truth, predictions).overall
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-7)


@given(seeds)
def test_a_resample_is_scikit_learns_score_with_each_patients_weight(seed):
    truth, predictions = example(seed, 200)
    patient = np.random.default_rng(seed).integers(80, size=200) * 7
    scorer = Scorer(truth, patient, resamples=3)
    weights = scorer.blocks[0][:, 2]
    assert weights.sum() == len(np.unique(patient))
    found = {name: values[2] for name, values in scorer.score(predictions).resampled.items()}
    assert found == pytest.approx(reference(truth, predictions, weights=weights[scorer.patient]), abs=1e-5)


@given(seeds)
def test_scores_of_several_labels_equal_scikit_learns(seed):
    truth, predictions = example(seed, labels=3)
    found, alerts = points(truth, predictions).overall, predictions.decisions
    macro, micro = (
        metrics.precision_recall_fscore_support(truth, alerts, average=average, zero_division=0)[:3]
        for average in ("macro", "micro")
    )
    assert [found[name] for name in ("precision", "sensitivity", "f1")] == pytest.approx(macro)
    assert [found[name] for name in ("micro_precision", "micro_recall", "micro_f1")] == pytest.approx(micro)
    assert found["dspcr_f1"] * (macro[0] + macro[1]) == pytest.approx(2 * macro[0] * macro[1])
    assert found["exact_match"] == metrics.accuracy_score(truth, alerts)
    assert found["accuracy"] == pytest.approx(1 - metrics.hamming_loss(truth, alerts))
    assert found["auroc"] == pytest.approx(metrics.roc_auc_score(truth, predictions.ranks))
    assert found["mcc"] == pytest.approx(macro_mcc(alerts, truth))


@pytest.mark.parametrize("only", [0, 1])
def test_a_label_with_one_class_is_undefined_and_leaves_the_average(only):
    truth, predictions = example(0, labels=2)
    truth[:, 1] = only
    found = Scorer(truth, np.arange(len(truth)), resamples=10).score(predictions)
    assert all(np.isnan(found.each[name][1]) for name in ("mcc", "auroc", "auprc"))
    assert found.each["accuracy"][1] == metrics.accuracy_score(truth[:, 1], predictions.decisions[:, 1])
    expected = reference(truth, predictions)
    assert {name: found.overall[name] for name in expected} == pytest.approx(expected)
    assert macro_mcc(predictions.decisions, truth) == pytest.approx(expected["mcc"])
    assert macro_mcc(predictions.decisions[:, 1:], truth[:, 1:]) == 0


@pytest.mark.parametrize("alert", [False, True])
def test_constant_decisions_have_an_mcc_of_zero(alert):
    truth, _ = example(1)
    assert macro_mcc(np.full(truth.shape, alert), truth) == 0


def test_resamples_that_lose_the_only_positive_are_still_numbers():
    truth, predictions = example(2, 20)
    truth[2:] = 0
    resampled = Scorer(truth, np.arange(20), resamples=100).score(predictions).resampled
    assert all(np.isfinite(values).all() for values in resampled.values())


@given(seeds)
def test_resamples_do_not_depend_on_the_order_of_examples(seed):
    truth, predictions = example(seed)
    patient, order = np.arange(60) // 3, np.random.default_rng(seed).permutation(60)
    first = Scorer(truth, patient, 20).score(predictions)
    second = Scorer(truth[order], patient[order], 20).score(predictions.take(order))
    assert first.resampled["auprc"] == pytest.approx(second.resampled["auprc"])


@given(seeds)
def test_a_group_is_scored_as_if_it_were_alone(seed):
    truth, predictions = example(seed, labels=2)
    rows = np.arange(60) < 25
    found = group_scores(predictions, truth, np.column_stack([rows, np.arange(60) == 0, np.zeros(60, bool)]))
    alone = points(truth[rows], predictions.take(rows)).overall
    for name, values in found.items():
        assert values == pytest.approx([alone[name], np.nan, np.nan], nan_ok=True)


def test_calibration_error_weighs_each_bin_by_its_size():
    probabilities, labels = np.array([0.1, 0.1, 0.1, 0.1, 1.0]), np.array([0, 0, 1, 1, 0], np.int8)
    assert calibration_error(probabilities, labels) == pytest.approx(0.8 * 0.4 + 0.2 * 1.0)


@given(seeds)
def test_weighted_mcc_and_auroc_equal_scikit_learns(seed):
    truth, predictions = example(seed)
    weights = np.random.default_rng(seed).choice([0, 1, 2.5], truth.shape)
    weights[:2] = 1
    expected = reference(truth, predictions, weights=weights[:, 0])
    assert macro_mcc(predictions.decisions, truth, weights) == pytest.approx(expected["mcc"], abs=1e-9)
    assert macro_auroc(predictions.ranks, truth, weights) == pytest.approx(expected["auroc"])
