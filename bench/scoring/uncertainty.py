"""A score's interval, which allows for the people tested, the seeds drawn, and the cases that did not turn up."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from bench.scoring.bootstrap import DECISIONS, RESAMPLED, UNSEEN
from bench.scoring.folds import UNSEEN_PEOPLE
from bench.scoring.metrics import Reals
from bench.scoring.outputs import Sample
from bench.utils.arrays import Ints

ALPHA = 0.05
Z = float(ndtri(1 - ALPHA / 2))
RULE_OF_THREE, ONE_PERSON = 3 / UNSEEN_PEOPLE, 1 / UNSEEN_PEOPLE
"""Scales for the effect of the bootstrap's unseen people."""
TWO_SIDED = float(np.log(ALPHA / 2) / np.log(ALPHA))
"""The rule of three leaves 5% on one side. To leave half of that it takes 3.7 people."""


@dataclass(frozen=True)
class Estimate:
    """A score's mean over seeds and labels."""

    by_seed: Reals
    resampled: Reals
    """The mean under each resample of people."""
    fall: float = 0.0
    rise: float = 0.0
    """How far unseen people could move the mean."""
    resampled_seed_variance: float = 0.0
    """The part of the seeds' variance that is their disagreement on single people. The resamples already hold it."""

    @classmethod
    def of(cls, columns: Reals, unseen_scale: Reals, error_scale: float) -> "Estimate":
        """From the bootstrap's [seeds, labels, weightings]. A resample that lost a class keeps the whole's score."""
        points = columns[..., :1]
        columns = np.where(np.isnan(columns), points, columns)
        moves = (columns[..., UNSEEN] - points).mean(0) * unseen_scale[:, None]
        fall, rise = (np.linalg.norm(side.max(1).clip(min=0)) / len(moves) for side in (-moves, moves))
        draws = columns[..., RESAMPLED].mean(1)
        resampled = draws.mean(0)
        within = (draws - resampled).var(1).sum() / max(len(draws) - 1, 1)
        resampled = resampled.mean() + error_scale * (resampled - resampled.mean())
        return cls(points.mean((1, 2)), resampled, float(fall), float(rise), float(within))

    @property
    def mean(self) -> float:
        return float(self.by_seed.mean())

    @property
    def seed_freedom(self) -> int:
        return max(len(self.by_seed) - 1, 1)

    @property
    def seed_variance(self) -> float:
        return float(np.square(self.by_seed - self.mean).sum() / self.seed_freedom)

    def seed_error(self, variance: float) -> float:
        """The standard error that seeds of this variance add to the resamples'."""
        return float(np.sqrt(max(variance - self.resampled_seed_variance, 0) / len(self.by_seed)))

    def interval(self) -> tuple[float, float]:
        """On each side, in quadrature: the resamples' percentile, the unseen people, and Student's t for the seeds.

        AUPRC flatters a model on few cases, and the resamples show about half of that, so twice their bias is added.
        """
        centre = self.resampled.mean()
        low, high = np.quantile(self.resampled, [ALPHA / 2, 1 - ALPHA / 2]) - centre
        seeds = stdtrit(self.seed_freedom, 1 - ALPHA / 2) * self.seed_error(self.seed_variance)
        fall, rise = self.fall * TWO_SIDED, self.rise * TWO_SIDED
        below, above = np.linalg.norm([[low, fall, seeds], [high, rise, seeds]], axis=1)
        bias = 2 * (centre - self.mean)
        return float(self.mean - below - max(bias, 0)), float(self.mean + above - min(bias, 0))


def macro_estimates(columns: Mapping[str, Reals], sample: Sample) -> dict[str, Estimate]:
    """Each of the bootstrap's scores, averaged over the sample's labels.

    The effect of its two unseen people is scaled. Scores of alerts take that of three: what did not happen in a test
    set could be expected three times in another (the rule of three). Other scores take that of one, as a person at the
    very end of a ranking is an extreme. With few cases the resamples understate the spread, and the scale grows.
    """
    kept, error_scale = sample.averaged, sample.error_scale
    few_cases = np.sqrt(6 / sample.cases[kept].clip(min=1))
    scales = {name: few_cases.clip(min=RULE_OF_THREE if name in DECISIONS else ONE_PERSON) for name in columns}
    return {name: Estimate.of(values[:, kept], scales[name], error_scale) for name, values in columns.items()}


def clustered_error(influence: Reals, person: Ints) -> Reals:
    """The standard error of a sum over examples, from [..., examples] influences. A person's examples move together."""
    order = np.argsort(person, kind="stable")
    by_person = np.add.reduceat(influence[..., order], np.flatnonzero(np.diff(person[order], prepend=-1)), -1)
    return np.asarray(np.linalg.norm(by_person, axis=-1))
