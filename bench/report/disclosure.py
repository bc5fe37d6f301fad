"""Which groups of real patients may be described in public. It takes the patients to tell, so `summarise` asks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from bench.core.examples import Ints
from bench.core.privacy import MIN_PATIENTS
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
        masks = [group for division in divisions for group in division]
        if not self.real or not masks:
            return [[True] * len(division) for division in divisions]
        small, sizes = np.array([self.small(mask) for mask in masks]), np.sum(masks, 1)
        groups, kind = _by_kind(np.array(masks))
        unknown = _without(groups.astype(float), np.ones(groups.shape[1]))
        shown = np.zeros(len(groups), bool)
        members = np.split(np.arange(len(groups)), np.cumsum([len(division) for division in divisions])[:-1])
        for number, own in enumerate(members):
            earlier = [groups[others[shown[others]]] for others in members[:number]]
            for index in sorted(own[~small[own]], key=lambda index: -sizes[index]):
                remainders = _remainders(groups[index], groups[own[shown[own]]], earlier)
                if any(self.small(remainder[kind]) for remainder in remainders):
                    continue
                still_unknown = _without(unknown, unknown[index])
                if (np.linalg.norm(still_unknown[small], axis=1) > TOLERANCE).all():
                    unknown, shown[index] = still_unknown, True
        return [shown[own].tolist() for own in members]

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


def _by_kind(masks: Mask) -> tuple[Mask, Ints]:
    """Examples of one kind are in the same groups. From [groups, examples]: [groups, kinds] and each example's kind."""
    _, first, kind = np.unique(np.packbits(masks, 0), axis=1, return_index=True, return_inverse=True)
    return masks[:, first], kind.ravel()


def _remainders(group: Mask, siblings: Mask, earlier: Sequence[Mask]) -> Iterator[Mask]:
    """What subtraction would newly describe if `group` were shown. `earlier` holds other divisions' shown groups."""
    for total in (np.ones_like(group), *chain(*earlier)):
        if not (group & ~total).any():
            yield _less(total & ~group, [siblings, *earlier])
    for division in earlier:
        yield _less(group, [division, *earlier])


def _less(total: Mask, divisions: Sequence[Mask]) -> Mask:
    """The total less the groups that lie within what is left of it, division by division."""
    for groups in divisions:
        total = total & ~groups[~(groups & ~total).any(1)].any(0)
    return total


def _without(vectors: Reals, known: Reals) -> Reals:
    """What is left of each vector once its part along `known` is taken out."""
    length = np.linalg.norm(known)
    return vectors - np.outer(vectors @ known, known) / length**2 if length > TOLERANCE else vectors
