"""The types of arrays, and the arithmetic of lists that are laid end to end."""

import numpy as np
from numpy.typing import NDArray

type Ints = NDArray[np.int64]
type Floats = NDArray[np.float32]


def offsets_of(lengths: Ints) -> Ints:
    """Where each of these lengths starts when they are laid end to end, and then their total."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def ranges(start: Ints, stop: Ints) -> Ints:
    """The numbers from `start[i]` up to but not including `stop[i]`, for every i, in one array."""
    lengths = stop - start
    return np.repeat(stop - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


def covered(start: Ints, stop: Ints) -> Ints:
    """The distinct numbers of `ranges(start, stop)` in order, without writing out those that overlap."""
    order = np.argsort(start)
    reached = np.maximum.accumulate(np.append(0, stop[order]))
    return ranges(np.maximum(start[order], reached[:-1]), reached[1:])
