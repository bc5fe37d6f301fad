"""What the scorer reads: the true labels of a test set, and a row's outputs on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bench.core.predictions import Predictions
from bench.core.results import MIN_CASES
from bench.scoring.calibration import ROUNDING
from bench.scoring.metrics import Labels, Mask, Reals, class_weights, ratio, two_classes
from bench.utils.arrays import Ints

FOLD_VARIANCE = 1.7
"""How much more a cross-validated score varies than resamples of its people show.

Two people in different folds each help to train the model that tests the other, so their luck counts twice. For
models that fit much noise the factor is 1.4 to 1.9, and it cannot be told from one prediction for each person.
"""


@dataclass(frozen=True)
class Sample:
    """The examples that are scored."""

    labels: Labels
    """[examples, labels]"""
    weights: Reals
    """[examples, labels] label weights: 0 is unknown."""
    person: Ints
    fold: Ints

    @classmethod
    def of(
        cls, labels: Labels, weights: Reals | None = None, person: Ints | None = None, fold: Ints | None = None
    ) -> "Sample":
        """By default every label is known, every example is a person, and there is one fold."""
        return cls(
            labels,
            np.ones(labels.shape) if weights is None else weights.astype(float),
            np.arange(len(labels)) if person is None else person,
            np.zeros(len(labels), np.int64) if fold is None else fold,
        )

    def take(self, rows: Mask | Ints) -> "Sample":
        return Sample(self.labels[rows], self.weights[rows], self.person[rows], self.fold[rows])

    def of_labels(self, kept: Mask | Sequence[int]) -> "Sample":
        return replace(self, labels=self.labels[:, kept], weights=self.weights[:, kept])

    def by_person(self) -> Reals:
        """[2, people, labels]: each person's weight as a positive and as a negative."""
        people, person = np.unique(self.person, return_inverse=True)
        classes = class_weights(self.labels, self.weights)
        return np.array([[np.bincount(person, label, len(people)) for label in own.T] for own in classes]).mT

    @cached_property
    def cases(self) -> Ints:
        """[labels]: how many people are in the rarer class."""
        return np.asarray(np.count_nonzero(self.by_person(), axis=1).min(0))

    @cached_property
    def defined(self) -> Mask:
        """[labels]: whether some fold has both classes, as MCC, AUROC and AUPRC need."""
        folds = [self.fold == fold for fold in np.unique(self.fold)]
        each = [two_classes(self.labels[rows], self.weights[rows]) for rows in folds]
        return np.asarray(np.any([np.zeros(self.labels.shape[1], bool), *each], 0))

    @property
    def averaged(self) -> Mask:
        """The labels of a macro average: those that are defined or, if there is none, all."""
        return self.defined if self.defined.any() else ~self.defined

    @property
    def enough(self) -> bool:
        """Whether there are cases enough for intervals and verdicts."""
        return bool((self.cases[self.defined] >= MIN_CASES).any())

    @property
    def error_scale(self) -> float:
        """What a standard error from the sample's people is multiplied by."""
        return FOLD_VARIANCE**0.5 if len(np.unique(self.fold)) > 1 else 1.0

    def rates(self) -> Reals:
        """[labels]: the weighted share of positives."""
        return ratio((self.weights * self.labels).sum(0), self.weights.sum(0))


@dataclass(frozen=True)
class Outputs:
    """A row's outputs, each [seeds, examples, labels]."""

    ranks: Reals
    """What AUROC and AUPRC order by. They compare only within a fold."""
    risks: Reals
    alerts: Mask
    threshold: float | None = None
    """The risk from which every example raises an alert. None if each fit has its own."""

    @classmethod
    def of(cls, stored: Predictions) -> "Outputs":
        """The outputs of a row's stored predictions. If all seeds give the same, only one is kept."""
        parts = stored.logits, stored.risks, stored.thresholds
        ranks, risks, thresholds = (np.array([part(seed) for seed in stored.seeds]) for part in parts)
        same = all((part == part[0]).all() for part in (ranks, risks, thresholds))
        seeds = slice(1 if same else None)
        return cls(ranks[seeds], risks[seeds], (risks >= thresholds)[seeds])

    def __len__(self) -> int:
        return len(self.ranks)

    def take(self, rows: Mask | Ints) -> "Outputs":
        return Outputs(self.ranks[:, rows], self.risks[:, rows], self.alerts[:, rows], self.threshold)

    def of_labels(self, kept: Mask | Sequence[int]) -> "Outputs":
        return Outputs(self.ranks[..., kept], self.risks[..., kept], self.alerts[..., kept], self.threshold)

    def at(self, threshold: float) -> "Outputs":
        """With an alert wherever the risk reaches `threshold`, though it was rounded on its way through the store."""
        return replace(self, alerts=self.risks >= threshold * (1 - ROUNDING), threshold=threshold)
