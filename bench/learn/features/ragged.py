"""A ragged array: lists of different lengths stored in one flat array, in memory or mapped from disk."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bench.utils.arrays import Ints, offsets_of, ranges

if TYPE_CHECKING:
    import pyarrow as pa
    from scipy.sparse import csr_array


def runs(sizes: Ints, budget: int) -> list[Ints]:
    """Split the positions of `sizes` into consecutive groups whose sizes add up to about `budget`."""
    return list(np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(offsets_of(sizes)[:-1] // budget)) + 1))


def mapped(path: Path, dtype: DTypeLike) -> NDArray[Any]:
    """A file of raw values as a read-only array. An empty file cannot be mapped."""
    return np.asarray(np.memmap(path, dtype, "r")) if path.stat().st_size else np.empty(0, dtype)


@dataclass(frozen=True)
class RaggedArray:
    """List i is `values[offsets[i]:offsets[i + 1]]`."""

    values: NDArray[Any]
    offsets: Ints

    @staticmethod
    def of(values: NDArray[Any], lengths: Ints) -> RaggedArray:
        return RaggedArray(values, offsets_of(lengths))

    @staticmethod
    def like(lists: pa.Array, values: NDArray[Any]) -> RaggedArray:
        """Divide `values` into lists of the same lengths as an Arrow array's."""
        return RaggedArray.of(values, lists.value_lengths().fill_null(0).to_numpy())

    @staticmethod
    def open(folder: Path, dtype: DTypeLike) -> RaggedArray:
        return RaggedArray(mapped(folder / "values.bin", dtype), mapped(folder / "offsets.bin", np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def owners(self) -> Ints:
        """For each value, the number of its list."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def take(self, rows: Ints) -> RaggedArray:
        start, stop = self.offsets[rows], self.offsets[rows + 1]
        return RaggedArray.of(self.values[ranges(start, stop)], stop - start)

    def sums(self, table: Ints) -> Ints:
        """For each list, the sum of `table[value]` over its values."""
        return np.diff(offsets_of(table[self.values])[self.offsets])

    def counts(self, width: int, weights: NDArray[np.floating] | None = None) -> csr_array:
        """[lists, width]: how often each list holds each id, or the sum of those values' weights."""
        from scipy.sparse import csr_array

        data = np.ones(len(self.values), np.float32) if weights is None else weights.astype(np.float32)
        matrix = csr_array((data, self.values.astype(np.int32), self.offsets.astype(np.int32)), (len(self), width))
        matrix.sum_duplicates()
        return matrix

    def keep(self, mask: NDArray[np.bool_]) -> RaggedArray:
        """The same lists with only the values where `mask` is true."""
        kept = np.flatnonzero(mask)
        return RaggedArray(self.values[kept], np.searchsorted(kept, self.offsets))

    def head(self, limit: int) -> RaggedArray:
        """The first `limit` values of each list."""
        start, lengths = self.offsets[:-1], np.minimum(self.lengths, limit)
        return RaggedArray.of(self.values[ranges(start, start + lengths)], lengths)

    def distinct(self) -> RaggedArray:
        """Lists of ids without their repeats, in the order of first occurrence."""
        keys = self.values.astype(np.int64) << 32 | np.arange(len(self.values))
        keys.sort()
        places = keys & 0xFFFFFFFF
        keys += self.owners[places] - places  # now (id, list), still in order
        first = np.ones(len(keys), bool)
        first[places[1:]] = keys[1:] != keys[:-1]
        return self.keep(first)


def write_ragged(folder: Path, parts: Iterable[RaggedArray]) -> None:
    """Write the parts one after another for `RaggedArray.open`, holding one at a time."""
    lengths = [np.zeros(0, np.int64)]
    with (folder / "values.bin").open("wb") as file:
        for part in parts:
            part.values.tofile(file)
            lengths.append(part.lengths)
    offsets_of(np.concatenate(lengths)).tofile(folder / "offsets.bin")
