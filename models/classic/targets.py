"""What a cross-fitted model learns for one label, in folds: the label itself, and the time to its event."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from bench.core.examples import Examples, patient_folds
from bench.utils.arrays import Floats, Ints

from .running import Reals

FOLDS = 4
FOLLOWED_HORIZONS = 3
"""Follow-up is read up to so many times the horizon. Later events say little of early ones."""


@dataclass(frozen=True)
class Target:
    """A logistic loss: the sum of weights * log loss(y, offset + score), where y may lie between 0 and 1."""

    y: Floats
    weights: Floats
    offset: Floats
    """The logit of an example about which nothing is known."""
    fold: Ints

    @staticmethod
    def of_label(train: Examples, label: int, weights: Floats) -> Target:
        y, weights = (train.y[:, label] * (weights[:, label] > 0)).astype(np.float32), weights[:, label]
        rate = (weights @ y + 0.5) / (weights.sum() + 1)
        return Target(
            y, weights, np.full(len(y), scipy.special.logit(rate), np.float32), patient_folds(train.patient, FOLDS)
        )

    @staticmethod
    def of_survival(train: Examples, label: int) -> Target | None:
        """The proportional-odds model (Bennett, 1983) of a censored outcome, or None for any other label.

        It learns from those who were censored before the horizon, and from events after it. With the odds of an event
        by day t as the offset, a censoring is one negative example, and an event is one of each class.
        """
        if train.days is None or train.events is None or np.isnan(train.days[:, label]).all():
            return None
        days, known = train.days[:, label], ~np.isnan(train.days[:, label])
        end = FOLLOWED_HORIZONS * days[known & (train.y[:, label] > 0)].max(initial=0)
        event = (known & (train.events[:, label] > 0) & (days <= end)).astype(np.float32)
        _, day, leaving = np.unique(np.where(known, np.minimum(days, end), -1), False, True, True)
        # Kaplan and Meier's estimate, halfway down each of its steps. One more person at risk keeps it above 0.
        after = np.cumprod(1 - np.bincount(day, event) / (np.cumsum(leaving[::-1])[::-1] + 1))
        risk = np.maximum(1 - (after + np.append(1, after[:-1])) / 2, 1e-4)
        return Target(
            event / 2,
            known + event,
            scipy.special.logit(risk[day]).astype(np.float32),
            patient_folds(train.patient, FOLDS),
        )

    @cached_property
    def training_weights(self) -> Floats:
        """[folds, examples]: each fold's model learns from the other folds' people."""
        return np.asarray(self.weights * (self.fold != np.arange(FOLDS)[:, None]))

    @cached_property
    def base_risks(self) -> Floats:
        return np.asarray(scipy.special.expit(self.offset))

    def mean(self, values: Reals) -> Reals:
        """[folds, 1]: the mean of values [..., examples] over what each fold learns from."""
        weights = self.training_weights
        return np.asarray((weights * values).sum(1, keepdims=True) / (weights.sum(1, keepdims=True) + 1e-9))

    def held_out(self, scores: Reals) -> Reals:
        """[examples]: from the folds' scores [folds, examples], that of the fold which did not learn from it."""
        return scores[self.fold, np.arange(len(self.fold))]


def log_losses(logits: Reals, target: Target) -> Reals:
    """[examples]: each one's part of the loss."""
    return np.asarray(target.weights * (np.logaddexp(0, logits) - target.y * logits))


def log_loss(logits: Reals, target: Target) -> float:
    return float(log_losses(logits, target).sum(dtype=np.float64))
