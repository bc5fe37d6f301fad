"""Paired differences between rows, with intervals that allow for comparing many.

This is multiple comparisons with the best (Edwards and Hsu, 1983). A row's intervals hold for its differences from all
the others at once, so the one from the leader stays valid though the leader was picked on the same data.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import digamma, ndtr, ndtri, polygamma, stdtrit

from bench.scoring.metrics import Reals, ratio
from bench.scoring.uncertainty import ALPHA, Estimate, Z

DRAWS = 4000
"""Of the normal distribution from which critical values are read."""
TINY = 1e-12
"""A variance that is only rounding."""
MAX_BORROWED = 20
"""The most degrees of freedom that the other rows' seeds add to a row's own."""


def differences(estimates: Sequence[Estimate], reference: int | None = None) -> Reals:
    """Every paired difference, with its 95% interval.

    Args:
        estimates: one score of each row, all from one scorer.
        reference: the row that the others are compared with, if it was chosen beforehand. By default any may be.

    Returns:
        [3, rows, rows]: the first row's score less the second's, and the low and high ends of its interval.
    """
    draws = np.array([estimate.resampled - estimate.resampled.mean() for estimate in estimates])
    covariance = draws @ draws.T / draws.shape[1]
    seeds = np.array([estimate.seed_error(estimate.seed_variance) for estimate in estimates])
    critical = _critical_values(covariance + np.diag(seeds**2))
    z = (critical if reference is None else np.full(len(critical), critical[reference]))[:, None]

    # Rows that agree on the people tested are taken to agree as much on unseen ones.
    unpaired = np.add.outer(np.diag(covariance), np.diag(covariance))
    disagreement = np.sqrt(ratio(_paired_variances(covariance), unpaired, 1).clip(max=1))
    rise, fall = np.array([(estimate.rise, estimate.fall) for estimate in estimates]).T

    # A wider critical value already leaves room for unseen people. But the luckiest of many rows may have made no
    # mistake at all, and then, as in Wilson's interval, its unseen mistakes grow with the square of that value.
    unseen = disagreement * np.hypot.outer(rise, fall) * Z / z
    margin = np.linalg.norm([_people_margins(draws, covariance, z), _seed_margins(estimates, z), unseen], axis=0)
    above = np.maximum(margin, disagreement * fall * (z / Z) ** 2)
    means = [estimate.mean for estimate in estimates]
    difference = np.subtract.outer(means, means)
    return np.where(np.eye(len(means)), 0, [difference, difference - above.T, difference + above])


def _people_margins(draws: Reals, covariance: Reals, z: Reals) -> Reals:
    """Upper margins of z standard errors. Where a difference is skewed upwards its variance grows with its size, so
    the error is taken at the end of the interval, as in Wilson's."""
    variance, moments = _paired_variances(covariance), draws**2 @ draws.T / draws.shape[1]
    third_moment = np.subtract.outer(np.diag(moments), np.diag(moments)) - 3 * (moments - moments.T)
    shift = z**2 / 2 * ratio(third_moment, variance + TINY).clip(min=0)
    return np.asarray(shift + np.sqrt(z**2 * variance + shift**2))


def _seed_margins(estimates: Sequence[Estimate], z: Reals) -> Reals:
    """Student's margins for two rows' seeds, in quadrature. A row's variance is pooled where that narrows its own."""
    variance = np.array([estimate.seed_variance for estimate in estimates])
    freedom = np.array([estimate.seed_freedom for estimate in estimates], float)
    choices = [
        stdtrit(degrees, ndtr(z)) * [estimate.seed_error(own) for estimate, own in zip(estimates, spread, strict=True)]
        for spread, degrees in ((variance, freedom), _pooled(variance, freedom))
    ]
    margins = np.min(choices, 0)
    return np.asarray(np.hypot(np.diag(margins)[:, None], margins))


def _paired_variances(covariance: Reals) -> Reals:
    return np.asarray(np.add.outer(np.diag(covariance), np.diag(covariance)) - 2 * covariance).clip(min=0)


def _critical_values(covariance: Reals) -> Reals:
    """Dunnett's two-sided value for each row: the 95th percentile of its largest standardised difference."""
    count = len(covariance)
    values, vectors = np.linalg.eigh(covariance)
    root = vectors * np.sqrt(values.clip(min=0)) @ vectors.T
    draws = root @ np.random.default_rng(0).standard_normal((count, DRAWS))
    errors = np.sqrt(_paired_variances(covariance) + TINY)
    largest = [(np.abs(draws - own) / error[:, None]).max(0) for own, error in zip(draws, errors, strict=True)]
    bonferroni = ndtri(1 - ALPHA / 2 / max(count - 1, 1))
    return np.asarray(np.quantile(largest, 1 - ALPHA, axis=1).clip(Z, bonferroni))


def _pooled(variance: Reals, freedom: Reals) -> tuple[Reals, Reals]:
    """The rows' variances over seeds and their degrees of freedom, after pooling.

    Five seeds say little of a variance, so rows borrow from each other as far as their variances look alike (Smyth's
    moderated variances, 2004). No variance is lowered by this, and a row that the seed cannot change takes no part.
    """
    seeded = variance > TINY
    if seeded.sum() < 2:
        return variance, freedom
    half = freedom[seeded] / 2
    logs = np.log(variance[seeded]) - digamma(half) + np.log(half)
    unexplained = logs.var(ddof=1) - polygamma(1, half).mean()
    candidates = np.geomspace(0.1, min(float(half.sum() - half.max()), MAX_BORROWED), 100)
    borrowed = candidates[np.abs(polygamma(1, candidates / 2) - unexplained).argmin()]
    typical = np.exp(logs.mean() + digamma(borrowed / 2) - np.log(borrowed / 2))
    moderated = (freedom * variance + borrowed * typical) / (freedom + borrowed)
    return np.where(seeded, np.maximum(variance, moderated), variance), freedom + borrowed * seeded
