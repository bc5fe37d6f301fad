import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.linear_model import LogisticRegression

from bench.core.errors import TrainingError
from bench.scoring.calibration import best_threshold, calibrate
from bench.scoring.metrics import macro_mcc


def sample(temperature, intercept, size=20_000, seed=0):
    random = np.random.default_rng(seed)
    true = random.normal(size=(size, 1)) * 2
    labels = (random.random(true.shape) < 1 / (1 + np.exp(-true))).astype(np.int8)
    return ((true - intercept) * temperature).astype(np.float32), labels


@pytest.mark.parametrize(("temperature", "intercept"), [(3, -1), (0.2, 2), (10, 50)])
def test_strict_recovers_temperature_and_intercept(temperature, intercept):
    found = calibrate(*sample(temperature, intercept), "strict")
    assert found.temperature == pytest.approx([temperature], rel=0.05)
    assert found.intercept == pytest.approx([intercept], rel=0.05)


def test_paper_is_temperature_scaling_at_one_half():
    logits, labels = sample(3, 0.5, 2000)
    slope = LogisticRegression(alpha=0, fit_intercept=False, tol=1e-8).fit(logits.astype(float), labels[:, 0]).coef_
    found = calibrate(logits, labels, "paper")
    assert (found.intercept, found.threshold) == ([0.0], [0.5])
    assert found.temperature == pytest.approx(1 / slope[0], rel=1e-4)


@pytest.mark.parametrize("protocol", ["strict", "paper"])
@pytest.mark.parametrize(("temperature", "limit"), [(0.001, 0.05), (500, 20), (-1, 20)])
def test_temperature_stays_within_its_limits(protocol, temperature, limit):
    assert calibrate(*sample(temperature, 0, 500), protocol).temperature == pytest.approx([limit])


@given(st.integers(0, 1000))
def test_the_threshold_has_the_best_mcc_and_lies_between_scores(seed):
    logits, labels = sample(2, 1, 80, seed)
    logits = logits.round()
    found = calibrate(logits, labels, "strict")
    risks = found.probabilities(logits)
    best = max(macro_mcc(logits >= cut, labels) for cut in np.unique(logits))
    assert macro_mcc(risks >= best_threshold(logits[:, 0], risks[:, 0], labels[:, 0]), labels) == pytest.approx(best)
    assert (found.decisions(logits + np.float32(0.01)) == found.decisions(logits - np.float32(0.01))).all()


def test_a_small_validation_set_gives_better_thresholds_than_its_own_best_mcc():
    later, outcomes = sample(1, 0)
    gains = []
    for seed in range(1, 101):
        logits, labels = sample(1, 0, 60, seed)
        found = calibrate(logits, labels, "strict")
        lucky = best_threshold(logits[:, 0], found.probabilities(logits)[:, 0], labels[:, 0])
        gains.append(
            macro_mcc(found.decisions(later), outcomes) - macro_mcc(found.probabilities(later) >= lucky, outcomes)
        )
    assert np.mean(gains) > 2 * np.std(gains) / np.sqrt(len(gains))


def test_a_large_validation_set_gets_its_best_mcc_though_its_risks_are_not_logistic():
    logits, labels = sample(1, 0)
    logits = np.exp(logits / 2)
    best = max(macro_mcc(logits >= cut, labels) for cut in np.quantile(logits, np.linspace(0.05, 0.95, 91)))
    assert macro_mcc(calibrate(logits, labels, "strict").decisions(logits), labels) > best - 1e-3


@given(st.integers(1, 40), st.integers(1, 400), st.integers(0, 1000))
def test_classes_that_lie_apart_are_parted(positives, negatives, seed):
    labels = (np.arange(positives + negatives)[:, None] < positives).astype(np.int8)
    logits = (np.random.default_rng(seed).random(labels.shape) + 3 * labels).astype(np.float32)
    assert (calibrate(logits, labels, "strict").decisions(logits) == labels).all()


@pytest.mark.parametrize(("positives", "alert"), [(20, False), (50, True), (80, True)])
def test_constant_logits_get_the_validation_rate_and_the_majority_class(positives, alert):
    logits, labels = np.full((100, 1), 0.3, np.float32), (np.arange(100)[:, None] < positives).astype(np.int8)
    logits[:positives] = np.nextafter(logits[0], 1)  # rounding is no signal
    found = calibrate(logits, labels, "strict")
    assert found.probabilities(logits) == pytest.approx(positives / 100, abs=0.01)
    assert (found.decisions(logits) == alert).all()


@pytest.mark.parametrize("only", [0, 1])
def test_one_class_changes_nothing(only):
    found = calibrate(sample(1, 0, 10)[0], np.full((10, 1), only, np.int8), "strict")
    assert (found.temperature, found.intercept, found.threshold) == ([1], [0], [0.5])


@pytest.mark.parametrize("protocol", ["strict", "paper"])
@given(arrays(np.float32, (6, 2), elements=st.floats(-1e6, 1e6, width=32)), arrays(bool, (6, 2)))
def test_any_finite_logits_give_a_usable_calibration(protocol, logits, labels):
    found = calibrate(logits, labels.astype(np.int8), protocol)
    assert all(0.05 <= temperature <= 20 for temperature in found.temperature)
    assert np.isfinite(found.intercept).all()
    assert all(0 < threshold < 1 for threshold in found.threshold)


def test_a_nan_logit_fails_the_fit():
    with pytest.raises(TrainingError, match="finite"):
        calibrate(np.array([[np.nan], [0]], np.float32), np.array([[0], [1]], np.int8), "strict")


@pytest.mark.parametrize("protocol", ["strict", "paper"])
@given(st.integers(0, 1000))
def test_an_unknown_label_and_the_scale_of_the_weights_change_nothing(protocol, seed):
    logits, labels = sample(2, 1, 120, seed)
    known = np.arange(120) < 80
    alone = calibrate(logits[known], labels[known], protocol)
    assert calibrate(logits, labels, protocol, 4.0 * known[:, None]) == alone


def test_weights_undo_the_loss_of_negatives():
    logits, labels = sample(1, 0)
    kept = np.random.default_rng(1).random(labels.shape) < 0.25
    found = calibrate(logits, labels, "strict", np.where(labels, 1.0, 4.0 * kept))
    assert found.intercept == pytest.approx([0], abs=0.08)
    assert calibrate(logits, labels, "strict", np.where(labels, 1.0, kept)).intercept[0] > 1.2
