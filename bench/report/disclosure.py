"""Which groups of real patients may be described in public. It takes the patients to tell, so `summarise` asks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.core.cohort import MIN_PATIENTS
from bench.core.examples import Ints
from bench.scoring.metrics import Labels, Mask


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

        Larger groups go first. One is shown if it is not small, and if subtraction leaves nothing small: neither
        the total nor any shown group, less the shown groups of one division that lie within it.
        """
        totals: list[Mask] = [np.ones(len(self.patient), bool)]
        shown: list[list[Mask]] = [[] for _ in divisions]
        verdicts = [[not self.real] * len(groups) for groups in divisions]
        for division, groups in enumerate(divisions if self.real else ()):
            for index in np.argsort([-group.sum() for group in groups], kind="stable"):
                group, siblings = groups[index], shown[division]
                if (
                    self.small(group)
                    or any(self._leaves_few(total, [*siblings, group]) for total in totals if _within(group, total))
                    or any(self._leaves_few(group, parts) for parts in shown[:division])
                ):
                    continue
                siblings.append(group)
                verdicts[division][index] = True
            totals += shown[division]
        return verdicts

    def _leaves_few(self, total: Mask, parts: Sequence[Mask]) -> bool:
        inside = [part for part in parts if _within(part, total)]
        return bool(inside) and self.small(total & ~np.any(inside, 0))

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
