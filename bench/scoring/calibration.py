"""Temperatures, intercepts and thresholds, chosen on validation data."""

import numpy as np

from bench.core.errors import TrainingError
from bench.core.examples import Floats
from bench.core.results import Calibration
from bench.scoring.metrics import Labels, Reals, mcc, two_classes

TEMPERATURES = (0.05, 20.0)
TRUSTED = 30
"""With this many examples of the rarer class, a threshold goes as much by the labels as by the calibrated risks."""
ROUNDING = 1e-6
"""Scores that differ by a smaller share than this are one score: float32 arithmetic alone moves them so far."""


def calibrate(logits: Floats, labels: Labels, protocol: str) -> Calibration:
    """`strict`: temperature, intercept and a threshold for the best MCC. `paper`: temperature alone, and 0.5.

    A label with one class has nothing to teach, so its logits stay as they are.
    """
    if not np.isfinite(logits).all():
        raise TrainingError("The model predicted a logit that is not a finite number.")
    count = labels.shape[1]
    temperature, intercept, threshold = [1.0] * count, [0.0] * count, [0.5] * count
    for label in np.flatnonzero(two_classes(labels)):
        x, y = logits[:, label].astype(float), labels[:, label].astype(float)
        if protocol == "paper":
            temperature[label] = _temperature(_logistic(x[:, None], y)[0]) if x.any() else 1.0
        else:
            temperature[label], intercept[label] = _platt(x, y)
            threshold[label] = _steady_threshold(x, _sigmoid(x / temperature[label] + intercept[label]), y)
    return Calibration(temperature, intercept, threshold)


def _steady_threshold(scores: Reals, risks: Reals, y: Reals) -> float:
    """On few examples the best MCC lies where luck put it, so each label is first moved toward its calibrated risk."""
    doubt = TRUSTED / (TRUSTED + min(y.sum(), len(y) - y.sum()))
    return best_threshold(scores, risks, (1 - doubt) * y + doubt * risks)


def best_threshold(scores: Reals, probabilities: Reals, outcomes: Reals) -> float:
    """The probability halfway across the gap between scores that gives the best MCC, or 0.5 if there is no gap.

    `outcomes` are labels, or risks for the best MCC to be expected.
    """
    order = np.argsort(-scores, kind="stable")
    x, p, hits = scores[order], probabilities[order], np.cumsum(outcomes[order])
    middles = (p[:-1] + p[1:]) / 2
    gaps = np.flatnonzero((x[:-1] - x[1:] > ROUNDING * np.abs(x[1:])) & (p[:-1] > middles) & (middles > p[1:]))
    if not gaps.size:
        return 0.25 if np.isclose(p[0], 0.5) else 0.5
    return float(middles[gaps[np.argmax(mcc(hits[gaps], gaps + 1 - hits[gaps], hits[-1], len(x) - hits[-1]))]])


def _platt(x: Reals, y: Reals) -> tuple[float, float]:
    """Platt's targets, a little short of 0 and 1, keep a small validation set from teaching certainty."""
    positives = y.sum()
    targets = np.where(y > 0, (positives + 1) / (positives + 2), 1 / (len(y) - positives + 2))
    ones, centred = np.ones((len(x), 1)), x - x.mean()
    temperature = 1.0
    if np.ptp(x) > ROUNDING * np.abs(x).max():
        temperature = _temperature(_logistic(np.column_stack([centred / x.std(), ones]), targets)[0] / x.std())
    return temperature, float(_logistic(ones, targets, centred / temperature)[0] - x.mean() / temperature)


def _temperature(slope: float) -> float:
    """The loss is convex, so the best temperature within the limits is the nearest to the best of all."""
    coldest, hottest = TEMPERATURES
    return float(1 / np.clip(slope, 1 / hottest, 1 / coldest))


def _sigmoid(z: Reals) -> Reals:
    return np.asarray(np.exp(-np.logaddexp(0, -z)))


def _logistic(design: Reals, targets: Reals, offset: Reals | float = 0.0) -> Reals:
    """Logistic regression by Newton's method, halving any step that does not lower the loss."""

    def loss(weights: Reals) -> float:
        z = design @ weights + offset
        return float(np.mean(np.logaddexp(0, z) - targets * z))

    weights: Reals = np.zeros(design.shape[1])
    best = loss(weights)
    for _ in range(100):
        p = _sigmoid(design @ weights + offset)
        hessian = (design.T * (p * (1 - p) + 1e-12)) @ design
        step = np.linalg.lstsq(hessian, design.T @ (p - targets))[0]
        while (tried := loss(weights - step)) > best:
            step /= 2
        weights, gain, best = weights - step, best - tried, tried
        if gain < 1e-13:
            break
    return weights
