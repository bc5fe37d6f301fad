"""Columns of counts as TF-IDF: (1 + ln count) * idf, with each block of an example at unit length."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from bench.core.examples import Examples
from bench.utils.arrays import Floats, Ints, offsets_of

from .columns import Columns, by_block
from .running import Reals, RunningMatrix


def _sublinear(counts: Reals) -> Reals:
    """A count below 1, as in the span `lately`, stays as it is."""
    return np.asarray(np.minimum(counts, 1) + np.log(np.maximum(counts, 1)))


def _presence(counts: Reals) -> Reals:
    return np.minimum(counts, 1)


@dataclass(frozen=True)
class Tfidf:
    """[examples, columns]. Vectors over examples or columns lie along the last axis, so that several go at once."""

    counts: Sequence[RunningMatrix]
    idf: Floats
    kind: type = np.float64
    """Training takes float32 for speed."""

    @staticmethod
    def learn(columns: Columns, train: Examples) -> tuple[Columns, Tfidf]:
        """The columns that some example has, and their matrix."""
        blocks, ones = columns.blocks(train), np.ones(len(train))
        frequencies = [block.map(np.sign).transposed_times(ones) for block in blocks]
        blocks = [block.columns(np.flatnonzero(own)) for block, own in zip(blocks, frequencies, strict=True)]
        frequency = np.concatenate(frequencies)
        idf = 1 + np.log((1 + len(train)) / (1 + frequency[frequency > 0]))
        return Columns(columns.kinds, columns.chosen[frequency > 0]), Tfidf(blocks, idf.astype(np.float32), np.float32)

    @property
    def width(self) -> int:
        return len(self.idf)

    def _split(self, vectors: Reals) -> list[Reals]:
        return list(np.split(vectors, offsets_of(np.array([block.width for block in self.counts]))[1:-1], -1))

    @cached_property
    def _frequencies(self) -> list[RunningMatrix]:
        return [block.map(_sublinear, self.kind) for block in self.counts]

    @cached_property
    def _present(self) -> list[RunningMatrix]:
        return [block.map(_presence, self.kind) for block in self.counts]

    @cached_property
    def _scales(self) -> list[Reals]:
        """For each block, 1 over each example's length. Only a block with next to nothing in it is shorter than 1."""
        blocks = zip(self._frequencies, self._split(self.idf.astype(self.kind) ** 2), strict=True)
        return [np.maximum(block.map(np.square, self.kind).times(idf), 1) ** -0.5 for block, idf in blocks]

    def times(self, weights: Reals) -> Reals:
        """[..., examples] for weights [..., columns]."""
        blocks = zip(self._frequencies, self._split(weights * self.idf), self._scales, strict=True)
        return np.asarray(sum(np.multiply(block.times(own.T).T, scale, order="C") for block, own, scale in blocks))

    def transposed_times(self, errors: Reals) -> Reals:
        """[..., columns] for errors [..., examples]."""
        blocks = zip(self._frequencies, self._scales, strict=True)
        products = [block.transposed_times((errors * scale).T) for block, scale in blocks]
        return np.asarray(np.multiply(np.concatenate(products).T, self.idf, order="C"))

    def sums_where_present(self, values: Reals) -> Reals:
        """[..., columns]: the sum of values [..., examples] over the examples that have each column."""
        return np.ascontiguousarray(np.concatenate([block.transposed_times(values.T) for block in self._present]).T)

    @cached_property
    def mean_squares(self) -> Reals:
        """[columns]"""
        blocks = zip(self._frequencies, self._scales, strict=True)
        sums = [block.map(np.square, self.kind).transposed_times(scale**2 / len(scale)) for block, scale in blocks]
        return np.asarray(np.maximum(np.concatenate(sums), 0) * self.idf**2)

    def counts_of(self, columns: Ints) -> sparse.csc_array:
        """[examples, columns] of the plain counts, for columns in rising order."""
        chosen = zip(self.counts, by_block(columns, [block.width for block in self.counts]), strict=True)
        return sparse.hstack([block.columns(own).whole() for block, own in chosen], "csc")

    def whole(self) -> sparse.csr_array:
        blocks = zip(self._frequencies, self._scales, strict=True)
        return (sparse.hstack([block.whole() * scale[:, None] for block, scale in blocks]) * self.idf).tocsr()
