"""Which groups of real patients may be described in public."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from bench.core.privacy import MIN_PATIENTS
from bench.scoring.metrics import Mask, Reals, class_weights
from bench.scoring.outputs import Sample
from bench.utils.arrays import Ints

TOLERANCE = 1e-6


def few(patients: int) -> bool:
    return 0 < patients < MIN_PATIENTS


@dataclass(frozen=True)
class Guard:
    """Knows which classes of examples a published figure counts, and whose examples they are."""

    person: Ints
    classes: Mask
    """[seeds, examples, classes]. A figure that is a mean over seeds counts each seed's own classes."""

    @classmethod
    def of(cls, sample: Sample, alerts: Mask | None = None) -> "Guard":
        """The known positives and negatives of each label. With a row's alerts, its confusion matrices' cells."""
        classes = np.hstack(class_weights(sample.labels, sample.weights))[None] > 0
        if alerts is not None:
            alerted = np.tile(alerts, 2)
            classes = np.concatenate([classes & alerted, classes & ~alerted], 2)
        return cls(sample.person, classes)

    def small(self, rows: Mask | None = None) -> bool:
        """Whether a class has 1 to 10 people among these [examples], or [seeds, examples].

        A class that is empty in some seeds only is small too, since its mean over seeds may be.
        """
        classes = self.classes if rows is None else self.classes & rows[..., None]
        seed, example, kind = np.nonzero(classes)
        present = np.zeros((len(classes), classes.shape[2], self.person.max(initial=0) + 1), bool)
        present[seed, kind, self.person[example]] = True
        people = present.sum(2)
        return bool((people.any(0) & (people.min(0) < MIN_PATIENTS)).any())

    def releasable(self, divisions: Sequence[Sequence[Mask]]) -> list[list[bool]]:
        """For each division of the examples into disjoint groups, which groups may be shown.

        Larger groups go first. One is shown if no sum or difference of the whole and the shown groups then equals a
        small group, and if taking shown groups from one that holds them leaves no small remainder.
        """
        masks = [group for division in divisions for group in division]
        if not masks:
            return [[] for _ in divisions]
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

    def releasable_thresholds(self, alerts: Sequence[Mask], shown: Sequence[Mask] = ()) -> list[bool]:
        """Which of these [seeds, examples] sets of alerts may be counted, the first having priority.

        The sets are of one model, so each holds the smaller ones. One is shown if no small class lies between it and
        its shown neighbours, nor between it and a set of `shown`, which need not be nested with them.
        """
        nested = [np.zeros_like(alerts[0]), np.ones_like(alerts[0])]
        verdicts = []
        for own in alerts:
            place = bisect_left(nested, own.sum(), 1, key=np.sum)
            others = [nested[place - 1], nested[place], *shown]
            verdicts.append(not any(self._differ_by_few(own, other) for other in others))
            if verdicts[-1]:
                nested.insert(place, own)
        return verdicts

    def _differ_by_few(self, first: Mask, second: Mask) -> bool:
        """Whether the examples that one set has and the other lacks are few, or their counts differ by few."""
        if any(rows.any() and self.small(rows) for rows in (first & ~second, second & ~first)):
            return True
        gap = np.abs(((first.astype(np.float32) - second)[:, None] @ self.classes).mean(0))
        return bool(((gap > 0) & (gap < MIN_PATIENTS)).any())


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
