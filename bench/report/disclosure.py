"""Which groups of real patients may be described in public. It takes the patients to tell, so `summarise` asks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.core.cohort import MIN_PATIENTS
from bench.core.examples import Ints
from bench.scoring.metrics import Labels, Mask, Reals

TOLERANCE = 1e-6


def few(patients: int) -> bool:
    return 0 < patients < MIN_PATIENTS


@dataclass(frozen=True)
class Guard:
    """The examples' patients and labels. Nothing is small in synthetic data."""

    patient: Ints
    labels: Labels
    real: bool

    def small(self, rows: Mask | Ints) -> bool:
        """Whether 1 to 10 patients are in either class of any label."""
        patient, labels = self.patient[rows], self.labels[rows]
        return self.real and any(few(len(np.unique(patient[y == kind]))) for y in labels.T for kind in (0, 1))

    def releasable(self, divisions: Sequence[Sequence[Mask]]) -> list[list[bool]]:
        """For each division of the examples into disjoint groups, which groups may be shown.

        Larger groups go first. One is shown if no sum or difference of the whole and the shown groups then equals a
        small group, and if taking shown groups from one that holds them leaves no small remainder.
        """
        groups = [group for division in divisions for group in division]
        if not self.real or not groups:
            return [[True] * len(division) for division in divisions]
        small = np.array([self.small(group) for group in groups])
        unknown: Reals = _distinct_columns(np.array(groups)).astype(float)
        unknown = _without(unknown, np.ones(unknown.shape[1]))
        shown: list[list[Mask]] = []
        verdicts: list[list[bool]] = []
        for division in divisions:
            first, verdict = sum(map(len, verdicts)), [False] * len(division)
            shown.append([])
            for index in np.argsort([-group.sum() for group in division], kind="stable"):
                if small[first + index] or self._leaves_remainder(division[index], shown):
                    continue
                still_unknown = _without(unknown, unknown[first + index])
                if (np.linalg.norm(still_unknown[small], axis=1) > TOLERANCE).all():
                    unknown, verdict[index] = still_unknown, True
                    shown[-1].append(division[index])
            verdicts.append(verdict)
        return verdicts

    def _leaves_remainder(self, group: Mask, shown: Sequence[Sequence[Mask]]) -> bool:
        """A remainder may be several groups and still small. `shown[-1]` is the group's own division."""
        earlier = [other for division in shown[:-1] for other in division]
        holders = [total for total in (np.ones_like(group), *earlier) if _within(group, total)]
        return any(self._leaves_few(total, [group, *shown[-1], *earlier]) for total in holders) or any(
            self._leaves_few(group, [*division, *earlier]) for division in shown[:-1]
        )

    def _leaves_few(self, total: Mask, parts: Sequence[Mask]) -> bool:
        """Whether a small group remains at any point as the parts that fit are taken from the total."""
        for part in parts:
            if _within(part, total) and self.small(total := total & ~part):
                return True
        return False

    def merge(self, bins: Sequence[Ints]) -> list[Ints]:
        """Neighbouring bins of examples, joined until none is small (unless all of them together are)."""
        merged: list[Ints] = []
        for rows in bins:
            if merged and self.small(merged[-1]):
                rows = np.concatenate([merged.pop(), rows])
            merged.append(rows)
        while len(merged) > 1 and self.small(merged[-1]):
            merged[-2:] = [np.concatenate(merged[-2:])]
        return merged


def _within(part: Mask, whole: Mask) -> bool:
    return not (part & ~whole).any()


def _distinct_columns(groups: Mask) -> Mask:
    """[groups, examples] with one example for each pattern of membership."""
    return groups[:, np.unique(np.packbits(groups, 0), axis=1, return_index=True)[1]]


def _without(vectors: Reals, known: Reals) -> Reals:
    """What is left of each vector once its part along `known` is taken out."""
    length = np.linalg.norm(known)
    return vectors - np.outer(vectors @ known, known) / length**2 if length > TOLERANCE else vectors
