"""Intervals and paired comparisons that allow for both the patients drawn and the seeds drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from bench.scoring.bootstrap import Scores
from bench.scoring.metrics import Reals

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    """A score's mean over seeds, or a difference of two such means."""

    mean: float
    resampled: Reals
    """The mean under each resample of patients."""
    patients: int
    seed_variance: float = 0.0
    """What the choice of seeds adds to the variance over `resampled`."""
    seed_margin: float = 0.0
    """Half the width of Student's interval for that variance alone."""
    seed_doubt: float = 0.0
    """The seeds' term in the denominator of Satterthwaite's degrees of freedom."""

    @classmethod
    def of(cls, fits: Sequence[Scores], name: str, patients: int) -> "Estimate":
        """Part of the seeds' spread is their disagreement on single patients, which the resamples already hold."""
        points, draws = np.array([fit.overall[name] for fit in fits]), np.array([fit.resampled[name] for fit in fits])
        seeds, resampled = len(fits), draws.mean(0)
        if seeds == 1:
            return cls(float(points[0]), resampled, patients)
        spread = points.var(ddof=1) / seeds
        counted = (draws - resampled).var(1).mean() / (seeds - 1)
        variance = max(spread - counted, 0)
        margin = _student(seeds) * np.sqrt(variance)
        return cls(float(points.mean()), resampled, patients, variance, margin, spread**2 / (seeds - 1))

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Paired by patient. Two models' seeds are independent."""
        return Estimate(
            self.mean - other.mean,
            self.resampled - other.resampled,
            self.patients,
            self.seed_variance + other.seed_variance,
            np.hypot(self.seed_margin, other.seed_margin),
            self.seed_doubt + other.seed_doubt,
        )

    def interval(self) -> tuple[float, float]:
        """The resamples' percentiles, with the seeds' margin added to each arm in quadrature.

        One t at Satterthwaite's degrees of freedom covers too seldom here: seeds that agree by chance raise them.
        """
        arms = np.quantile(self.resampled, [ALPHA / 2, 1 - ALPHA / 2]) - self.mean
        below, above = np.hypot(arms * _student(self.patients) / ndtri(1 - ALPHA / 2), self.seed_margin)
        return self.mean - float(below), self.mean + float(above)

    def p_value(self) -> float:
        """Welch's test against a mean of 0. Counting resamples could not reach the levels that many pairs need."""
        patient_variance = float(self.resampled.var())
        variance = patient_variance + self.seed_variance
        if np.isnan(self.mean) or self.patients < 2:
            return 1.0
        doubt = patient_variance**2 / (self.patients - 1) + self.seed_doubt
        freedom = max(variance**2 / doubt, 1) if doubt > 0 else np.inf
        return float(2 * stdtr(freedom, -abs(self.mean) / max(np.sqrt(variance), 1e-9)))


def _student(sample: int) -> float:
    return float(stdtrit(max(sample - 1, 1), 1 - ALPHA / 2))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(float(p), 1.0) for p in adjusted]


def compare_all(estimates: Sequence[Estimate]) -> Reals:
    """[models, models] p-values, corrected over every pair: the leader is picked on the data that tests it."""
    pairs = list(combinations(range(len(estimates)), 2))
    table = np.ones((len(estimates), len(estimates)))
    for (a, b), p in zip(pairs, holm([(estimates[a] - estimates[b]).p_value() for a, b in pairs]), strict=True):
        table[a, b] = table[b, a] = p
    return table
