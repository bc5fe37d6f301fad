"""The mean and the maximum of values over each example's steps, without a pass over the steps for each example."""

import numpy as np

from bench.core.examples import Examples
from bench.utils.arrays import Floats

from .columns import step_positions

COLUMNS_AT_ONCE = 64


def step_means(values: Floats, examples: Examples) -> Floats:
    """[steps, width] -> [examples, width], as differences of running sums."""
    steps, first, end = step_positions(examples)
    means = np.empty((len(examples), values.shape[1]), np.float32)
    for start in range(0, values.shape[1], COLUMNS_AT_ONCE):
        columns = slice(start, start + COLUMNS_AT_ONCE)
        sums = np.pad(values[steps, columns], ((1, 0), (0, 0))).cumsum(0, np.float64)
        means[:, columns] = (sums[end] - sums[first]) / (end - first)[:, None]
    return means


def step_maxima(values: Floats, examples: Examples) -> Floats:
    """[steps, width] -> [examples, width]. Two runs of 2^k steps cover any example of up to 2^(k + 1)."""
    lengths, maxima = examples.stop - examples.start, np.empty((len(examples), values.shape[1]), np.float32)
    size = 1
    while size <= lengths.max(initial=0):
        covered = lengths >= size
        maxima[covered] = np.maximum(values[examples.start[covered]], values[examples.stop[covered] - size])
        values, size = np.maximum(values[:-size], values[size:]), 2 * size
    return maxima
