"""The models that a stack weighs. Each is fitted in every fold, and is then the mean of its folds' fits."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from .ridge import Design, ridge_path
from .running import Reals
from .stack import free_weights
from .targets import Target
from .tfidf import Tfidf

PENALTIES = 4.0 ** np.arange(1, -5, -1)
"""For each block of columns. They are tried in this order, until one is no better than the last."""
LEAST_GAIN = 0.25
"""In the log likelihood of held-out examples."""
PRIOR = 4.0
"""Examples at the base rate that every column is credited with, so that a rare one has a modest rate."""


@dataclass(frozen=True)
class Association:
    """How each column goes with a target among the people that each fold learns from. Arrays are [folds, columns]."""

    x: Tfidf
    target: Target

    @cached_property
    def _sums(self) -> list[Reals]:
        """Over the examples that have a column: their number, their cases, and the cases that base risks foresee."""
        target, weights = self.target, self.target.training_weights
        expected = target.base_risks * target.mean(target.y) / (target.mean(target.base_risks) + 1e-9)
        return list(
            np.split(self.x.sums_where_present(np.vstack([weights, weights * target.y, weights * expected])), 3)
        )

    @cached_property
    def overall(self) -> Reals:
        return np.clip(self.target.mean(self.target.y), 1e-4, 1 - 1e-4)

    @cached_property
    def number(self) -> Reals:
        return np.maximum(self._sums[0], 0) + PRIOR

    @cached_property
    def rates(self) -> list[Reals]:
        """The rate among the examples that have a column: as it is, and as base risks foresee it."""
        return [np.clip((cases + PRIOR * self.overall) / self.number, 1e-6, 1 - 1e-6) for cases in self._sums[1:]]

    def log_odds_ratios(self) -> Reals:
        return np.asarray(np.abs(scipy.special.logit(self.rates[0]) - scipy.special.logit(self.rates[1])))

    def z_scores(self) -> Reals:
        number, everyone = self._sums[0], self.target.training_weights.sum(1, keepdims=True) + 1e-9
        return np.asarray(np.abs(self._sums[1] - self._sums[2]) / np.sqrt(np.abs(number * (1 - number / everyone)) + 2))


@dataclass(frozen=True)
class Member:
    held_out: Reals
    """[examples]: each one's score from the fold that did not learn from it. A fold's scores are centred on 0."""
    bias: float
    """What centres the mean of the folds' fits."""


def centred(scores: Reals, target: Target) -> tuple[Reals, float]:
    """A member's `held_out` and `bias`, from its folds' scores [folds, examples]."""
    means = target.mean(scores)
    return target.held_out(scores - means).astype(np.float64), -float(means.mean())


@dataclass(frozen=True)
class Linear(Member):
    weight: Reals
    """[columns]"""


def linear_member(x: Design, target: Target, importance: Reals | None = None) -> Linear:
    """A logistic regression whose penalty is chosen on held-out folds.

    With an `importance` [folds, columns], the penalty spares a column by its square. That suits a label which a few
    terms decide (Wang and Manning, 2012), as the plain penalty suits one that is spread over many weak terms.
    """
    scale, blocks = np.ones((1, 1), np.float32), max(float(x.mean_squares.sum()), 1.0)
    if importance is not None:
        scale = (importance * np.sqrt(blocks / (importance**2 @ x.mean_squares + 1e-12))[:, None]).astype(np.float32)
    fits: list[tuple[float, Linear]] = []
    for weights, scores in ridge_path(x, scale, target, (PENALTIES * blocks).tolist()):
        member = Linear(*centred(scores, target), weights.mean(0))
        fits.append((free_weights(member.held_out[None], target)[1], member))
        if len(fits) > 1 and fits[-1][0] > fits[-2][0] - LEAST_GAIN:
            break
    return min(fits, key=lambda fit: fit[0])[1]
