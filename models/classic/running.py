"""Counts of terms over each example's steps, in time and memory that grow with the steps and not with their square.

A record of n notes may have an example at each note, and each reads all the notes before it. So a row is stored as
its change from the row before, and a product with the matrix is a running sum of the changes' products.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bench.learn.features.matrices import with_values
from bench.learn.features.ragged import RaggedArray
from bench.utils.arrays import Ints, offsets_of, ranges

type Reals = NDArray[np.floating]


def follows(start: Ints, stop: Ints) -> NDArray[np.bool_]:
    """Which ranges are the one before them moved on, by fewer steps than they hold."""
    dropped, added = np.diff(start, prepend=np.inf), np.diff(stop, prepend=np.inf)
    return np.asarray((dropped >= 0) & (added >= 0) & (dropped + added < stop - start))


def _firsts(is_first: NDArray[np.bool_]) -> Ints:
    """For each position, the latest at or before it that is marked."""
    return np.maximum.accumulate(np.arange(len(is_first)) * is_first)


def _running_sums(values: Reals, first: Ints) -> NDArray[np.float64]:
    """Along the first axis, from each position's `first`."""
    sums = np.cumsum(values, 0, np.float64)
    return np.asarray(sums - (sums - values)[first])


@dataclass(frozen=True)
class RunningMatrix:
    """[examples, terms], in chains of rows. A chain's first row is stored whole, and each other row as its change."""

    changes: sparse.csr_array
    totals: Reals
    """The value that each stored change leads to."""
    first: Ints
    """For each row, the first row of its chain."""

    @staticmethod
    def plain(matrix: sparse.csr_array) -> RunningMatrix:
        return RunningMatrix(matrix, matrix.data, np.arange(matrix.shape[0]))

    @staticmethod
    def of_ranges(rows: sparse.csr_array, start: Ints, stop: Ints) -> RunningMatrix:
        """Row i is the sum of `rows[start[i]:stop[i]]`. It is compact where the ranges are in order of their ends."""
        chained = follows(start, stop)
        added_from = np.where(chained, np.roll(stop, 1), start)
        dropped_from = np.where(chained, np.roll(start, 1), start)
        added, dropped = (
            RaggedArray.of(ranges(low, high), high - low).counts(rows.shape[0])
            for low, high in ((added_from, stop), (dropped_from, start))
        )
        changes = (added - dropped) @ rows
        if not chained.any():
            return RunningMatrix.plain(changes)
        first = _firsts(~chained)
        by_term, begins = _by_term(changes, first)
        totals = np.empty(changes.nnz, np.float32)
        totals[by_term.data] = _running_sums(changes.data[by_term.data], _firsts(begins))
        return RunningMatrix(changes, totals, first)

    @staticmethod
    def stacked(parts: Sequence[RunningMatrix]) -> RunningMatrix:
        changes = sparse.vstack([part.changes for part in parts], "csr")
        if not any(part.chained for part in parts):
            return RunningMatrix.plain(changes)
        offsets = offsets_of(np.array([len(part.first) for part in parts]))[:-1]
        first = np.concatenate([part.first + offset for part, offset in zip(parts, offsets, strict=True)])
        return RunningMatrix(changes, np.concatenate([part.totals for part in parts]), first)

    @property
    def width(self) -> int:
        return int(self.changes.shape[1])

    @cached_property
    def chained(self) -> bool:
        return bool((self.first != np.arange(len(self.first))).any())

    @cached_property
    def _end(self) -> Ints:
        """For each row, the row after the last of its chain."""
        return np.searchsorted(self.first, self.first, "right")

    def map(self, function: Callable[[Reals], Reals], kind: type = np.float64) -> RunningMatrix:
        """The function of every value. It must take 0 to 0."""
        if not self.chained:
            return RunningMatrix.plain(with_values(self.changes, function(self.totals.astype(kind, copy=False))))
        totals: Reals = self.totals.astype(kind)
        after = function(totals)
        return RunningMatrix(with_values(self.changes, after - function(totals - self.changes.data)), after, self.first)

    def columns(self, chosen: Ints) -> RunningMatrix:
        if not self.chained:
            return RunningMatrix.plain(self.changes[:, chosen])
        places = with_values(self.changes, np.arange(self.changes.nnz))[:, chosen]
        return RunningMatrix(with_values(places, self.changes.data[places.data]), self.totals[places.data], self.first)

    def times(self, x: Reals) -> Reals:
        """The matrix times x [terms, ...]."""
        product: Reals = self.changes @ x
        return _running_sums(product, self.first).astype(product.dtype) if self.chained else product

    def transposed_times(self, x: Reals) -> Reals:
        """The transposed matrix times x [examples, ...]."""
        if self.chained:
            sums = np.cumsum(x, 0, np.float64)
            x = (sums[self._end - 1] - sums + x).astype(x.dtype)
        return np.asarray(self.changes.T @ x)

    def whole(self) -> sparse.csc_array:
        """Every row written out."""
        if not self.chained:
            return self.changes.tocsc()
        by_term, begins = _by_term(self.changes, self.first)
        rows, totals = by_term.indices, self.totals[by_term.data]
        until = np.where(totals == 0, rows, np.where(np.roll(begins, -1), self._end[rows], np.roll(rows, -1)))
        offsets = offsets_of(until - rows)[by_term.indptr]
        return sparse.csc_array((np.repeat(totals, until - rows), ranges(rows, until), offsets), by_term.shape)


def _by_term(changes: sparse.csr_array, first: Ints) -> tuple[sparse.csc_array, NDArray[Any]]:
    """The positions of the changes, term after term, and which of them is its term's first in its chain."""
    by_term = with_values(changes, np.arange(changes.nnz)).tocsc()
    begins = np.diff(first[by_term.indices], prepend=-1) != 0
    begins[by_term.indptr[:-1][np.diff(by_term.indptr) > 0]] = True
    return by_term, begins
