"""One fold's examples under many weightings of its people, as the bootstrap sums them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bench.scoring.metrics import Mask, Reals, class_weights, ratio
from bench.scoring.outputs import Outputs, Sample
from bench.scoring.ranking import RankTally
from bench.utils.arrays import Ints

UNSEEN_PEOPLE = 2
UNSEEN_LABELS = np.array([1, 1, 0, 0], np.int8)
UNSEEN_HIGHEST = np.array([True, False, True, False])
MANY_EXAMPLES = 100_000
"""Above this the weightings are kept as small integers, which is slower but takes a quarter of the memory."""
BLOCK_CELLS = 250_000
"""People times the weightings that are scored at a time, so that their counts stay in the processor's cache."""


@dataclass(frozen=True)
class Fold:
    """One fold's examples, followed by the four unseen ones."""

    rows: Ints
    person: Ints
    members: csr_array
    """[people, examples]: 1 where the example is the person's."""
    blocks: list[NDArray[np.number]]
    """The people's weights, each block [people, weightings]."""
    positive: Reals
    negative: Reals
    """[examples, labels]: what each example counts for in the class."""

    def _real_blocks(self) -> Iterator[Reals]:
        return (block.astype(np.result_type(block, np.float32), copy=False) for block in self.blocks)

    def sums(self, values: Reals) -> Reals:
        """From [..., examples] to [..., weightings]."""
        by_person = (self.members @ values.reshape(-1, values.shape[-1]).T).T
        sums = np.hstack([by_person.astype(block.dtype) @ block for block in self._real_blocks()], dtype=float)
        return sums.reshape(*values.shape[:-1], -1)

    def outputs(self, outputs: Outputs, label: int) -> tuple[Reals, Reals, Mask]:
        """[seeds, examples] ranks, risks and alerts. Any model that tells examples apart may alert on an unseen one."""
        ranks, risks, alerts = (part[:, self.rows, label] for part in (outputs.ranks, outputs.risks, outputs.alerts))
        seeds = np.arange(len(ranks))[:, None]
        ends = np.where(UNSEEN_HIGHEST, ranks.argmax(1)[:, None], ranks.argmin(1)[:, None])
        unseen_alerts = np.where(np.ptp(ranks, 1)[:, None] > 0, UNSEEN_HIGHEST, alerts[seeds, ends])
        return (
            np.hstack([ranks, ranks[seeds, ends]]),
            np.hstack([risks, risks[seeds, ends]]),
            np.hstack([alerts, unseen_alerts]),
        )

    def rank_sums(self, ranks: Reals, label: int) -> Reals:
        """[2, weightings] for one seed."""
        people = self.members.shape[0]
        tally = RankTally(ranks, self.positive[:, label], self.negative[:, label], self.person, people)
        return np.hstack([tally.sums(block) for block in self._real_blocks()])


def split_into_folds(sample: Sample, unit: Ints, exact: Reals, resampled: NDArray[np.number]) -> Iterator[Fold]:
    """`exact` and `resampled` are weightings, with a row for each `unit` and then one for each kind of unseen person.

    An unseen person weighs as much as the average one of their class, and is shared among the folds.
    """
    totals = sample.by_person()
    typical = ratio(totals.sum(1), np.count_nonzero(totals, axis=1), 0)[1 - UNSEEN_LABELS]
    for number in np.unique(sample.fold):
        rows = np.flatnonzero(sample.fold == number)
        units, person = np.unique(np.r_[unit[rows], np.arange(len(exact) - 4, len(exact))], return_inverse=True)
        width = max(BLOCK_CELLS // len(units), 64)
        kind = np.float32 if len(unit) <= MANY_EXAMPLES else resampled.dtype
        blocks = [
            np.ascontiguousarray(resampled[units, start : start + width], kind)
            for start in range(0, resampled.shape[1], width)
        ]
        labels = np.vstack([sample.labels[rows], np.tile(UNSEEN_LABELS[:, None], sample.labels.shape[1])])
        weights = np.vstack([sample.weights[rows], UNSEEN_PEOPLE * typical * len(rows) / len(unit)])
        members = csr_array((np.ones(len(person)), (person, np.arange(len(person)))))
        yield Fold(rows, person, members, [exact[units], *blocks], *class_weights(labels, weights))
