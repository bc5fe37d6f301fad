import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from bench.scoring.bootstrap import RESAMPLED, SCORES, Scorer
from bench.scoring.metrics import calibration_error, joint_scores, macro_auroc, macro_mcc
from bench.scoring.outputs import Outputs, Sample
from bench.scoring.uncertainty import macro_estimates

seeds = st.integers(0, 2**32 - 1)


def example(seed, size=60, labels=1, decimals=1, weighted=False):
    """Rounded ranks, so that many tie. Each label has both classes."""
    random = np.random.default_rng(seed)
    truth = (random.random((size, labels)) < random.uniform(0.1, 0.9, labels)).astype(np.int8)
    weights = random.choice([0, 1, 2.5] if weighted else [1], truth.shape)
    truth[:2], weights[:2] = [[0], [1]], 1
    ranks = (random.normal(size=truth.shape) + truth).round(decimals)[None]
    return Sample.of(truth, weights), Outputs(ranks, 1 / (1 + np.exp(-ranks)), ranks > random.normal())


def points(sample, outputs, names=SCORES):
    estimates = macro_estimates(Scorer.bootstrap(sample, resamples=2).score(outputs, names), sample)
    return {name: estimate.mean for name, estimate in estimates.items()}


def reference(sample, outputs, weights=1):
    y, weights = sample.labels[:, 0], {"sample_weight": sample.weights[:, 0] * weights}
    ranks, p, alerts = (part[0, :, 0] for part in (outputs.ranks, outputs.risks, outputs.alerts))
    return {
        "mcc": metrics.matthews_corrcoef(y, alerts, **weights),
        "auroc": metrics.roc_auc_score(y, ranks, **weights),
        "auprc": metrics.average_precision_score(y, ranks, **weights),
        "accuracy": metrics.accuracy_score(y, alerts, **weights),
        "sensitivity": metrics.recall_score(y, alerts, **weights),
        "specificity": metrics.recall_score(y, alerts, pos_label=0, **weights),
        "precision": metrics.precision_score(y, alerts, zero_division=0, **weights),
        "f1": metrics.f1_score(y, alerts, **weights),
        "brier": metrics.brier_score_loss(y, p, **weights),
        "scaled_brier": metrics.d2_brier_score(y, p, **weights),
    }


@given(seeds, st.integers(2, 300), st.sampled_from([-2, 0, 1, 6]), st.booleans())
def test_scores_equal_scikit_learns_from_all_tied_to_none(seed, size, decimals, weighted):
    sample, outputs = example(seed, size, decimals=decimals, weighted=weighted)
    expected = reference(sample, outputs)
    assert points(sample, outputs, expected) == pytest.approx(expected, abs=1e-7)
    assert macro_mcc(outputs.alerts[0], sample.labels, sample.weights) == pytest.approx(expected["mcc"], abs=1e-9)
    assert macro_auroc(outputs.ranks[0], sample.labels, sample.weights) == pytest.approx(expected["auroc"])


@given(seeds)
def test_a_resample_is_scikit_learns_score_with_each_persons_weight(seed):
    sample, outputs = example(seed, 200, weighted=True)
    person = np.arange(200) % 80
    times_drawn = np.bincount(np.random.default_rng(7).integers(80, size=80), minlength=80)
    expected = reference(sample, outputs, times_drawn[person])
    scorer = Scorer.bootstrap(Sample.of(sample.labels, sample.weights, person * 7), resamples=3, seed=7)
    found = {name: values[0, 0, RESAMPLED][0] for name, values in scorer.score(outputs, expected).items()}
    assert found == pytest.approx(expected, abs=1e-5)


@given(seeds)
def test_an_unknown_label_changes_no_score(seed):
    sample, outputs = example(seed, weighted=True)
    flipped = Sample.of(np.where(sample.weights > 0, sample.labels, 1 - sample.labels), sample.weights)
    assert points(flipped, outputs.at(0.3)) == pytest.approx(points(sample, outputs.at(0.3)), nan_ok=True)


@given(seeds)
def test_scores_of_several_labels_equal_scikit_learns(seed):
    sample, outputs = example(seed, labels=3)
    truth, alerts = sample.labels, outputs.alerts[0]
    found = points(sample, outputs) | joint_scores(alerts, truth, sample.weights)
    macro, micro = (
        metrics.precision_recall_fscore_support(truth, alerts, average=average, zero_division=0)[:3]
        for average in ("macro", "micro")
    )
    assert [found[name] for name in ("precision", "sensitivity", "f1")] == pytest.approx(macro)
    assert [found[name] for name in ("micro_precision", "micro_recall", "micro_f1")] == pytest.approx(micro)
    assert found["dspcr_f1"] * (macro[0] + macro[1]) == pytest.approx(2 * macro[0] * macro[1])
    assert found["exact_match"] == metrics.accuracy_score(truth, alerts)
    assert found["accuracy"] == pytest.approx(1 - metrics.hamming_loss(truth, alerts))
    assert found["auroc"] == pytest.approx(metrics.roc_auc_score(truth, outputs.ranks[0]))
    assert found["mcc"] == pytest.approx(macro_mcc(alerts, truth))


@pytest.mark.parametrize("only", [0, 1])
def test_a_label_with_one_class_is_undefined_and_leaves_the_average(only):
    sample, outputs = example(0, labels=2)
    sample.labels[:, 1] = only
    each = Scorer.bootstrap(sample, resamples=10).score(outputs)
    assert all(np.isnan(each[name][0, 1, 0]) for name in ("mcc", "auroc", "auprc", "calibration_slope"))
    assert each["accuracy"][0, 1, 0] == metrics.accuracy_score(sample.labels[:, 1], outputs.alerts[0, :, 1])
    expected = reference(sample, outputs)
    assert points(sample, outputs, expected) == pytest.approx(expected)
    assert macro_mcc(outputs.alerts[0, :, 1:], sample.labels[:, 1:]) == 0


@pytest.mark.parametrize("alert", [False, True])
def test_constant_decisions_have_an_mcc_of_zero(alert):
    truth = example(1)[0].labels
    assert macro_mcc(np.full(truth.shape, alert), truth) == 0


def test_resamples_that_lose_the_only_positive_are_still_numbers():
    sample, outputs = example(2, 20)
    sample.labels[2:] = 0
    estimates = macro_estimates(Scorer.bootstrap(sample, 100).score(outputs, ["mcc", "auroc", "auprc"]), sample)
    assert all(np.isfinite(estimate.resampled).all() for estimate in estimates.values())


@given(seeds)
def test_resamples_do_not_depend_on_the_order_of_examples(seed):
    sample, outputs = example(seed)
    sample, order = Sample.of(sample.labels, person=np.arange(60) // 3), np.random.default_rng(seed).permutation(60)
    first, second = (
        Scorer.bootstrap(sample.take(rows), 20).score(outputs.take(rows), ["auprc"])["auprc"]
        for rows in (np.arange(60), order)
    )
    assert first == pytest.approx(second, nan_ok=True)


@given(seeds)
def test_a_group_is_scored_as_if_it_were_alone(seed):
    sample, outputs = example(seed, weighted=True)
    rows, names = np.arange(60) < 25, ["mcc", "auroc"]
    found = Scorer.of_groups(sample, np.column_stack([rows, np.arange(60) == 0, rows & False])).score(outputs, names)
    for name, alone in points(sample.take(rows), outputs.take(rows), names).items():
        assert found[name][0, 0] == pytest.approx([alone, np.nan, np.nan], nan_ok=True)


@given(seeds)
def test_pooling_folds_cannot_move_a_score_that_is_constant_in_each(seed):
    """Sites differ in their rates, and each fold's one risk is even its own rate."""
    random = np.random.default_rng(seed)
    fold, rates = np.arange(300) % 3, np.array([0.1, 0.4, 0.8])
    sample = Sample.of((random.random(300) < rates[fold]).astype(np.int8)[:, None], fold=fold)
    risks = rates[fold][None, :, None]
    found = Scorer.bootstrap(sample, 20).score(Outputs(risks, risks, risks > 0.5))
    assert found["auroc"] == pytest.approx(0.5)
    assert found["mcc"] == pytest.approx(0, abs=1e-6)
    assert np.isnan(found["calibration_slope"]).all()


@given(seeds)
def test_folds_are_ranked_apart_and_their_pairs_are_pooled(seed):
    sample, outputs = example(seed, 90)
    fold = np.arange(90) // 2 % 3
    sample.labels[:6, 0] = [0, 1] * 3
    shifted = Outputs(outputs.ranks + 10 * fold[:, None], outputs.risks, outputs.alerts)
    found = points(Sample.of(sample.labels, fold=fold), shifted)
    each = [reference(sample.take(fold == at), outputs.take(fold == at)) for at in range(3)]
    positives = np.bincount(fold, sample.labels[:, 0])
    assert found["auroc"] == pytest.approx(
        np.average([own["auroc"] for own in each], weights=positives * (30 - positives))
    )
    assert found["auprc"] == pytest.approx(np.average([own["auprc"] for own in each], weights=positives))
    y, alerts = (own - (np.bincount(fold, own) / 30)[fold] for own in (sample.labels[:, 0], outputs.alerts[0, :, 0]))
    assert found["mcc"] == pytest.approx(y @ alerts / max(np.linalg.norm(y) * np.linalg.norm(alerts), 1e-9))


def test_calibration_error_weighs_each_bin_by_its_size():
    risks, labels = np.array([0.1, 0.1, 0.1, 1.0, 0.5]), np.array([0, 1, 1, 0, 1], np.int8)
    assert calibration_error(risks, labels, np.array([2, 1, 1, 1, 0])) == pytest.approx(0.8 * 0.4 + 0.2 * 1.0)
