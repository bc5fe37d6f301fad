"""The sums behind AUROC and AUPRC, under many weightings of the same people at once.

Examples are sorted once and summed into a sparse tally for each person, so that one product with the people's weights
gives the counts at every level of the ranking.
"""

from math import isqrt

import numpy as np
from scipy.sparse import csr_array

from bench.scoring.metrics import Reals
from bench.utils.arrays import Ints


class RankTally:
    """What each person adds at each level: a distinct rank of a positive example, highest first."""

    def __init__(self, ranks: Reals, positive: Reals, negative: Reals, person: Ints, people: int) -> None:
        """`positive` and `negative` are what each example counts for in that class."""
        levels = np.unique(-ranks[positive > 0])
        level, beyond = np.searchsorted(levels, -ranks), np.searchsorted(levels, -ranks, "right")
        hits = np.flatnonzero(positive)
        reached = np.flatnonzero((negative > 0) & (level < len(levels)))
        tied = reached[beyond[reached] > level[reached]]
        self.levels = len(levels)
        self.tied_levels, tie = np.unique(level[tied], return_inverse=True)
        rows = np.concatenate([level[hits], self.levels + level[reached], 2 * self.levels + tie])
        amounts = np.concatenate([positive[hits], negative[reached], negative[tied]])
        shape = (2 * self.levels + len(self.tied_levels), people)
        self.tally = csr_array((amounts, (rows, person[np.concatenate([hits, reached, tied])])), shape=shape)

    def sums(self, weights: Reals) -> Reals:
        """From [people, weightings] to [2, weightings]: the misordered pairs, and the positives' summed precision."""
        counts = self.tally.astype(weights.dtype, copy=False) @ weights
        hits, misses, tied = counts[: self.levels], counts[self.levels : 2 * self.levels], counts[2 * self.levels :]
        true_alerts, false_alerts = _running_sum(hits), _running_sum(misses)
        misordered = np.einsum("lw,lw->w", hits, false_alerts) - np.einsum("lw,lw->w", hits[self.tied_levels], tied) / 2
        precision = true_alerts / (true_alerts + false_alerts + 1e-30)
        return np.array([misordered, np.einsum("lw,lw->w", hits, precision)], float)


def _running_sum(counts: Reals) -> Reals:
    """`np.cumsum(counts, 0)`, several times faster: it adds whole rows, first within runs of rows and then across."""
    rows, width = counts.shape
    length = isqrt(rows // 4) + 1
    padding = np.zeros((-rows % length, width), counts.dtype)
    runs = np.concatenate([counts, padding]).reshape(-1, length, width)
    for row in range(1, length):
        runs[:, row] += runs[:, row - 1]
    runs[1:] += np.cumsum(runs[:-1, -1], 0)[:, None]
    return runs.reshape(-1, width)[:rows]
