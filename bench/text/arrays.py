"""The array operations that the pipeline is made of: hashes, spans and sorted positions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bench.utils.arrays import ranges

type Bools = NDArray[np.bool_]
type Bytes = NDArray[np.uint8]
type Hashes = NDArray[np.uint64]
type Ints = NDArray[np.int64]
type Texts = pa.Array | pa.ChunkedArray | Sequence[str | None]

NEVER = 1 << 60
"""A position beyond every other."""


class Spans(NamedTuple):
    """Runs of tokens, `start` included and `end` not, each with a number that says what it is."""

    start: Ints
    end: Ints
    entry: Ints

    def take(self, which: Bools | Ints) -> "Spans":
        return Spans(self.start[which], self.end[which], self.entry[which])

    def interior(self, size: int) -> Bools:
        """The tokens that continue a span."""
        inside = np.zeros(size, bool)
        inside[ranges(self.start + 1, self.end)] = True
        return inside


def strings(texts: Texts) -> pa.Array:
    """One array of large strings, in which a missing text is empty."""
    array = texts if isinstance(texts, pa.Array | pa.ChunkedArray) else pa.array(texts, pa.large_string())
    array = array.cast(pa.large_string()).fill_null("")
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def unpack(texts: pa.Array) -> tuple[Bytes, Ints]:
    """The bytes of large strings, and the offsets that cut them apart."""
    if not len(texts):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    _, offset_buffer, data = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(texts) + 1, 8 * texts.offset)
    return np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def bools(array: pa.Array) -> Bools:
    return np.asarray(array.to_numpy(zero_copy_only=False), bool)


def mix(values: Hashes) -> Hashes:
    """The SplitMix64 step: a one-to-one scramble in which each bit changes half of the others."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values ^= values >> np.uint64(shift)
        values *= np.uint64(factor)
    return values ^ (values >> np.uint64(31))


def concept_ids(names: Texts) -> Hashes:
    """A 64-bit hash of each name, the same on every machine and in every dataset."""
    data, offsets = unpack(strings(names))
    lengths = np.diff(offsets)
    placed = ranges(np.zeros_like(lengths), lengths) << 8 | data
    sums = np.concatenate((np.zeros(1, np.uint64), np.cumsum(mix(placed.view(np.uint64)))))
    return mix(np.diff(sums[offsets]))


def count_before(positions: Ints, at: Ints) -> Ints:
    """How many of the sorted `positions` lie before each `at`, which is sorted too. Made for a long `at`."""
    passed = np.searchsorted(at, positions, "right")
    return np.repeat(np.arange(len(positions) + 1), np.diff(passed, prepend=0, append=len(at)))


def following(positions: Ints, at: Ints) -> Ints:
    """The first of the sorted `positions` at or after each `at`, or `NEVER`."""
    place = np.searchsorted(positions, at)
    return (
        np.where(place < len(positions), positions.take(place, mode="clip"), NEVER) if len(positions) else place + NEVER
    )


def preceding(positions: Ints, at: Ints) -> Ints:
    """The last of the sorted `positions` at or before each `at`, or -1."""
    place = np.searchsorted(positions, at, "right") - 1
    return np.where(place >= 0, positions.take(place), -1) if len(positions) else place


def any_between(positions: Ints, start: Ints, end: Ints) -> Bools:
    return following(positions, start) < end


def is_among(positions: Ints, at: Ints) -> Bools:
    return np.asarray(following(positions, at) == at)


def leftmost_longest(start: Ints, end: Ints) -> Ints:
    """The spans that a reader keeps who takes the longest one at the first start and goes on from its end."""
    order = np.lexsort((-end, start))
    start, end = start[order], end[order]
    kept = np.ones(len(order) + 1, bool)
    kept[1:-1] = start[1:] >= np.maximum.accumulate(end)[:-1]
    # A kept span keeps the next one after it. Doubling the jump follows a chain of overlaps in logarithmic time.
    jump = np.append(np.searchsorted(start, end), len(order))
    while not kept[reached := jump[kept]].all():
        kept[reached] = True
        jump = jump[jump]
    return order[kept[:-1]]
