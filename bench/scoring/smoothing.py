"""The smooth calibration curve: the observed rate as a local linear regression on the predicted risk (lowess)."""

import numpy as np
from scipy.special import stdtrit

from bench.core.privacy import MIN_PATIENTS
from bench.scoring.metrics import Reals, ratio
from bench.scoring.outputs import Sample
from bench.scoring.uncertainty import ALPHA, Z, clustered_error

SPAN = 2 / 3
"""The share of the examples that each point is fitted to."""
POINTS = 15


def smooth_calibration(sample: Sample, risks: Reals) -> tuple[Reals, float]:
    """The curve of one label, as the mean over seeds.

    It has no point where hardly anyone has such a risk: there it would swing with, and describe, a few people.

    Args:
        sample: with one label, which is known for some example.
        risks: [seeds, examples].

    Returns:
        [4, points]: the predicted risk, the observed rate, and the ends of its 95% interval. Then the integrated
        calibration index (ICI): the examples' mean distance between their risk and the curve.
    """
    known = sample.weights[:, 0] > 0
    y, weights, risks = sample.labels[known, 0], sample.weights[known, 0], risks[:, known]
    quantiles = np.quantile(risks, np.linspace(0.01, 0.99, POINTS))
    grid = round_risks(np.r_[quantiles, np.linspace(quantiles[0], quantiles[-1], POINTS)])
    curves, distances = [], []
    influence, heaviest = np.zeros((len(grid), len(y))), np.zeros(len(grid))
    person, supported = sample.person[known], np.ones(len(grid), bool)
    for risk in risks:
        at = np.r_[min(risk.min(), grid[0]), grid, max(risk.max(), grid[-1])]
        smoother = _smoother(risk, weights, at)
        curve = smoother @ y
        fitted = np.interp(risk, at, curve)
        curves.append(curve[1:-1])
        distances.append(np.average(np.abs(fitted - risk), weights=weights))
        influence += smoother[1:-1] * (y - fitted) / len(risks)
        heaviest += np.abs(smoother[1:-1]).max(1) / len(risks)
        supported &= clustered_error(smoother[1:-1], person) ** -2 >= MIN_PATIENTS  # the effective number of people
    observed, seeds = np.mean(curves, 0).clip(0, 1), len(risks)
    margin = Z * sample.error_scale * clustered_error(influence, person)
    if seeds > 1:
        margin = np.hypot(margin, stdtrit(seeds - 1, 1 - ALPHA / 2) * np.std(curves, 0, ddof=1) / np.sqrt(seeds))
    below, above = np.hypot(margin, 3 * heaviest * [observed, 1 - observed])  # the rule of three, where nothing varied
    points = np.array([grid, observed, observed - below, observed + above]).clip(0, 1)
    return points[:, supported], float(np.mean(distances))


def round_risks(risks: Reals, digits: int = 2) -> Reals:
    """The distinct values to so many significant digits, in order. None is then one patient's own risk."""
    return np.unique([float(f"{risk:.{digits}g}") for risk in risks])


def _smoother(x: Reals, weights: Reals, at: Reals) -> Reals:
    """[points, examples]: what each example's label adds to the fit at each point, under tricube weights."""
    offsets = x - at[:, None]
    distance, nearest = np.abs(offsets), max(int(SPAN * len(x)) - 1, 0)
    closest = distance.min(1, keepdims=True)
    reach = np.maximum(np.partition(distance, nearest)[:, nearest, None], 1.001 * closest + 1e-12)
    scaled = np.minimum(distance / reach, 1)
    kernel = 1 - scaled * scaled * scaled
    kernel = kernel * kernel * kernel * weights
    kernel /= kernel.sum(1, keepdims=True)
    centre = (kernel * offsets).sum(1, keepdims=True)
    variance = (kernel * (offsets - centre) ** 2).sum(1, keepdims=True)
    return np.asarray(kernel * (1 - (offsets - centre) * ratio(centre, np.where(variance > 1e-14, variance, 0), 0)))
