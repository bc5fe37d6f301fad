"""Temperatures, intercepts and thresholds, chosen on validation data."""

import numpy as np

from bench.core.errors import TrainingError
from bench.core.predictions import Calibration, sigmoid
from bench.scoring.metrics import Labels, Reals, mcc, two_classes
from bench.utils.arrays import Floats

TEMPERATURES = (0.05, 20.0)
TRUSTED = 30
"""With this many examples of the rarer class, a threshold goes as much by the labels as by the calibrated risks."""
ROUNDING = 1e-6
"""Scores that differ by a smaller share than this are one score: float32 arithmetic alone moves them so far."""


def calibrate(logits: Floats, labels: Labels, protocol: str, weights: Reals | None = None) -> Calibration:
    """Choose each label's calibration and threshold on validation data.

    Args:
        logits: [examples, labels].
        labels: [examples, labels] of 0 and 1.
        protocol: `strict` fits a temperature, an intercept and the threshold of best MCC. `paper` fits the temperature
            alone, and keeps the threshold at 0.5.
        weights: [examples, labels] label weights, where 0 is unknown. By default all are 1.

    Returns:
        The calibration. A label with one class keeps its logits, and the threshold 0.5.
    """
    if not np.isfinite(logits).all():
        raise TrainingError("The model predicted a logit that is not a finite number.")
    count = labels.shape[1]
    weights = np.ones(labels.shape) if weights is None else weights
    temperature, intercept, threshold = [1.0] * count, [0.0] * count, [0.5] * count
    for label in np.flatnonzero(two_classes(labels, weights)):
        known = weights[:, label] > 0
        x, y, w = (array[known, label].astype(float) for array in (logits, labels, weights))
        w /= w.mean()
        if protocol == "paper":
            temperature[label] = _temperature(fit_logistic(x[:, None], y, w)[0]) if x.any() else 1.0
        else:
            temperature[label], intercept[label] = _platt(x, y, w)
            threshold[label] = _steady_threshold(x, sigmoid(x / temperature[label] + intercept[label]), y, w)
    return Calibration(temperature, intercept, threshold)


def _steady_threshold(scores: Reals, risks: Reals, y: Reals, weights: Reals) -> float:
    """On few examples the best MCC lies where luck put it, so each label is first moved toward its calibrated risk."""
    share = TRUSTED / (TRUSTED + min(y.sum(), len(y) - y.sum()))
    return best_threshold(scores, risks, (1 - share) * y + share * risks, weights)


def best_threshold(scores: Reals, probabilities: Reals, outcomes: Reals, weights: Reals | None = None) -> float:
    """The probability halfway across the gap between scores that gives the best MCC, or 0.5 if there is no gap.

    `outcomes` are labels, or risks for the best MCC to be expected.
    """
    order = np.argsort(-scores, kind="stable")
    w = np.ones(len(order)) if weights is None else weights[order]
    x, p, hits, alerts = scores[order], probabilities[order], np.cumsum(w * outcomes[order]), np.cumsum(w)
    middles = (p[:-1] + p[1:]) / 2
    gaps = np.flatnonzero((x[:-1] - x[1:] > ROUNDING * np.abs(x[1:])) & (p[:-1] > middles) & (middles > p[1:]))
    if not gaps.size:
        return 0.25 if np.isclose(p[0], 0.5) else 0.5
    scored = mcc(hits[gaps], alerts[gaps] - hits[gaps], hits[-1], alerts[-1] - hits[-1])
    return float(middles[gaps[np.argmax(scored)]])


def _platt(x: Reals, y: Reals, weights: Reals) -> tuple[float, float]:
    """Platt's targets, a little short of 0 and 1, keep a small validation set from teaching certainty."""
    positives = weights @ y
    targets = np.where(y > 0, (positives + 1) / (positives + 2), 1 / (len(y) - positives + 2))
    ones, centred = np.ones((len(x), 1)), x - x.mean()
    temperature = 1.0
    if np.ptp(x) > ROUNDING * np.abs(x).max():
        slope = fit_logistic(np.column_stack([centred / x.std(), ones]), targets, weights)[0]
        temperature = _temperature(slope / x.std())
    return temperature, float(fit_logistic(ones, targets, weights, centred / temperature)[0] - x.mean() / temperature)


def _temperature(slope: float) -> float:
    """The loss is convex, so the best temperature within the limits is the nearest to the best of all."""
    coldest, hottest = TEMPERATURES
    return float(1 / np.clip(slope, 1 / hottest, 1 / coldest))


def fit_logistic(design: Reals, targets: Reals, weights: Reals, offset: Reals | float = 0.0) -> Reals:
    """The coefficients of a weighted logistic regression with an offset and no penalty.

    This is Newton's method, halving any step that does not lower the loss. scikit-learn takes no offset.
    """

    def loss(coefficients: Reals) -> float:
        z = design @ coefficients + offset
        return float(np.mean(weights * (np.logaddexp(0, z) - targets * z)))

    coefficients: Reals = np.zeros(design.shape[1])
    best = loss(coefficients)
    for _ in range(100):
        p = sigmoid(design @ coefficients + offset)
        hessian = (design.T * (weights * (p * (1 - p) + 1e-12))) @ design
        step = np.linalg.lstsq(hessian, design.T @ (weights * (p - targets)))[0]
        while (tried := loss(coefficients - step)) > best:
            step /= 2
        coefficients, gain, best = coefficients - step, best - tried, tried
        if gain < 1e-13:
            break
    return coefficients
