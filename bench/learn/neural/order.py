"""Divides examples into batches, for training and for prediction."""

import numpy as np

from bench.core.examples import Examples
from bench.core.inputs import Terms
from bench.utils.arrays import Ints

RUNS_A_BATCH = 8
"""A training batch mixes at least this many runs of neighbouring examples, so that it is never one patient's."""
POOL = 4
"""Examples are sorted by length within pools of this many training batches."""
TOKENS = 1 << 15
CELLS = 1 << 13
"""About the most tokens, and the most (example, step) pairs, in a batch for prediction, at a `scale` of 1."""


def training_batches(examples: Examples, size: int, random: np.random.Generator) -> list[Ints]:
    """One epoch: shuffled batches of nearly equal size, none above `size`.

    Examples that overlap stay in short runs, so that a batch encodes their steps once. Runs of like length are
    batched together, so that a recurrence does not wait for one long timeline.
    """
    rows = np.lexsort((examples.stop, examples.start))
    start, stop, places = examples.start[rows], examples.stop[rows], np.arange(len(rows))
    apart = np.append(True, start[1:] >= stop[:-1])
    depth = places - np.maximum.accumulate(np.where(apart, places, 0))
    begins = depth % max(1, size // RUNS_A_BATCH) == 0
    run = np.cumsum(begins) - 1
    turn = random.permutation(run[-1] + 1)[run]
    longest = np.maximum.reduceat(stop - start, np.flatnonzero(begins))[run]
    pool = np.searchsorted(np.sort(turn), turn) // (POOL * size)
    batches = np.array_split(rows[np.lexsort((turn, longest, pool))], -(-len(rows) // size))
    return [batches[i] for i in random.permutation(len(batches))]


def prediction_batches(examples: Examples, inputs: list[Terms], shared: bool = True, scale: int = 1) -> list[Ints]:
    """Large batches of neighbouring examples. Timelines of very different lengths go in different batches."""
    lengths = examples.stop - examples.start
    bands = np.ceil(np.log2(np.maximum(lengths, 8)))
    batches = []
    for band in np.unique(bands):
        rows = np.flatnonzero(bands == band)
        rows = rows[np.lexsort((examples.stop[rows], examples.start[rows]))]
        start, stop = examples.start[rows], examples.stop[rows]
        if shared:
            start = np.clip(np.append(0, np.maximum.accumulate(stop)[:-1]), start, stop)
        tokens = np.sum([terms.offsets[stop] - terms.offsets[start] for terms in inputs], 0)
        load = np.maximum(tokens / TOKENS, 2**band / CELLS)
        batches += np.split(rows, np.flatnonzero(np.diff(np.cumsum(load) // scale)) + 1)
    return batches
