"""An example as columns of counts: of each term in its last step, lately, and in all of its steps."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy import sparse

from bench.core.examples import Examples
from bench.core.inputs import Ngrams
from bench.core.model import Explanation
from bench.learn.features.matrices import row_numbers, values_at, with_values
from bench.learn.features.ragged import RaggedArray
from bench.utils.arrays import Ints, offsets_of, ranges

from .bags import parts
from .running import Reals, RunningMatrix

Span = Literal["now", "lately", "ever"]
LATELY = 10
"""`lately` is so many steps before the last, each counting half as much as the one after it."""
StepTerms = list[dict[str, float]]
"""The weights of terms in each step of each example, example after example."""


def has_history(examples: Examples) -> bool:
    return bool((examples.last > examples.start).any())


def step_positions(examples: Examples) -> tuple[Ints, Ints, Ints]:
    """The distinct steps that the examples read, and each example's start and stop among them."""
    steps = examples.step_rows()
    start = np.searchsorted(steps, examples.start)
    return steps, start, start + examples.stop - examples.start


def _step_weights(span: Span, age: Ints) -> Reals:
    """What a step counts for in a span. The last step has the age 0."""
    if span == "lately":
        return np.where((age > 0) & (age <= LATELY), 0.5 ** (age - 1.0), 0)
    return np.asarray((age == 0) | (span == "ever"), np.float64)


def _span_counts(span: Span, each: sparse.csr_array, start: Ints, stop: Ints) -> RunningMatrix:
    if span == "now":
        return RunningMatrix.plain(each[stop - 1])
    if span == "ever":
        return RunningMatrix.of_ranges(each, start, stop)
    first = np.maximum(start, stop - 1 - LATELY)
    steps = RaggedArray.of(ranges(first, stop - 1), stop - 1 - first)
    weights = _step_weights(span, (stop - 1)[steps.owners] - steps.values)
    return RunningMatrix.plain(steps.counts(each.shape[0], weights) @ each)


class Counts(ABC):
    """One kind of count, in blocks of columns. `chosen` has the wanted columns of each block."""

    @property
    @abstractmethod
    def widths(self) -> list[int]:
        """The number of columns in each block."""

    @property
    def tiers(self) -> Ints:
        """For each column, 0 if it is among the most needed. Where room is short, the highest tier goes first."""
        return np.zeros(sum(self.widths), np.int64)

    @abstractmethod
    def blocks(self, examples: Examples, chosen: Sequence[Ints]) -> list[RunningMatrix]:
        """[examples, chosen columns] for each block."""

    @abstractmethod
    def credit(self, examples: Examples, chosen: Sequence[Ints], shares: Sequence[sparse.csr_array]) -> StepTerms:
        """The weights of steps' terms, given for each block [examples, chosen columns] what one count is worth."""


class TermCounts(Counts):
    """Counts of terms that lie in steps. A block is one group of terms in one span."""

    spans: Sequence[Span]

    @property
    @abstractmethod
    def groups(self) -> list[int]:
        """The number of terms in each group."""

    @abstractmethod
    def of_steps(self, steps: Ints) -> sparse.csr_array:
        """[steps, terms], group after group."""

    @abstractmethod
    def named(self, steps: Ints, counts: sparse.csr_array, shares: sparse.csr_array) -> StepTerms:
        """The weights of each step's terms, given [steps, terms] their counts and what one count is worth."""

    @property
    def widths(self) -> list[int]:
        return self.groups * len(self.spans)

    def _layout(self, chosen: Sequence[Ints]) -> Iterator[tuple[Span, Ints]]:
        """The span and the chosen terms of each block."""
        blocks = [(span, first) for span in self.spans for first in offsets_of(np.array(self.groups))[:-1]]
        return ((span, first + own) for (span, first), own in zip(blocks, chosen, strict=True))

    def blocks(self, examples: Examples, chosen: Sequence[Ints]) -> list[RunningMatrix]:
        steps, start, stop = step_positions(examples)
        each = self.of_steps(steps)
        return [_span_counts(span, each[:, terms], start, stop) for span, terms in self._layout(chosen)]

    def credit(self, examples: Examples, chosen: Sequence[Ints], shares: Sequence[sparse.csr_array]) -> StepTerms:
        read = RaggedArray.of(ranges(examples.start, examples.stop), examples.stop - examples.start)
        each = self.of_steps(read.values)
        rows, worth = row_numbers(each), np.zeros(each.nnz)
        owners, age = read.owners[rows], examples.last[read.owners] - read.values
        for (span, terms), share in zip(self._layout(chosen), shares, strict=True):
            column = np.full(each.shape[1], -1)
            column[terms] = np.arange(len(terms))
            columns, weights = column[each.indices], _step_weights(span, age)[rows]
            at = np.flatnonzero((columns >= 0) & (weights > 0))
            worth[at] += weights[at] * values_at(share, owners[at], columns[at])
        return self.named(read.values, each, with_values(each, worth))


@dataclass(frozen=True)
class NgramCounts(TermCounts):
    """Words and their pairs are one group, and runs of characters another."""

    ngrams: Ngrams
    spans: Sequence[Span]

    @property
    def groups(self) -> list[int]:
        words, pairs, runs = self.ngrams.sizes
        return [words + pairs, runs]

    @property
    def tiers(self) -> Ints:
        """Runs take most of the room and add least, and then pairs."""
        return np.tile(np.repeat([0, 1, 2], self.ngrams.sizes), len(self.spans))

    def of_steps(self, steps: Ints) -> sparse.csr_array:
        return self.ngrams.counts(steps)

    def named(self, steps: Ints, counts: sparse.csr_array, shares: sparse.csr_array) -> StepTerms:
        return self.ngrams.word_weights(steps, shares)


def by_block(columns: Ints, widths: Sequence[int]) -> list[Ints]:
    """Rising numbers of columns, as the numbers within each block."""
    offsets = offsets_of(np.array(widths))
    pieces = np.split(columns, np.searchsorted(columns, offsets[1:-1]))
    return [piece - offset for piece, offset in zip(pieces, offsets[:-1], strict=True)]


@dataclass(frozen=True)
class Columns:
    """Chosen columns of several kinds of count, side by side."""

    kinds: Sequence[Counts]
    chosen: Ints
    """In rising order."""

    @staticmethod
    def all(kinds: Sequence[Counts]) -> Columns:
        return Columns(kinds, np.arange(sum(sum(kind.widths) for kind in kinds)))

    @property
    def tiers(self) -> Ints:
        return np.concatenate([kind.tiers for kind in self.kinds])[self.chosen]

    def _by_kind(self) -> Iterator[tuple[Counts, list[Ints]]]:
        chosen = iter(by_block(self.chosen, [width for kind in self.kinds for width in kind.widths]))
        return ((kind, [next(chosen) for _ in kind.widths]) for kind in self.kinds)

    def blocks(self, examples: Examples) -> list[RunningMatrix]:
        each = [
            [block for kind, chosen in self._by_kind() for block in kind.blocks(part, chosen)]
            for part in parts(examples)
        ]
        return each[0] if len(each) == 1 else [RunningMatrix.stacked(block) for block in zip(*each, strict=True)]

    def explain(self, examples: Examples, weights: sparse.csr_array) -> list[Explanation]:
        """Divide weights [examples, chosen columns] among the steps that hold each term. An absent term is left out."""
        counts = sparse.hstack([block.whole() for block in self.blocks(examples)], "csc").tocsr()
        shares, first = with_values(counts, 1 / counts.data.astype(np.float64)).multiply(weights).tocsr(), 0
        steps: StepTerms = [{} for _ in range((examples.stop - examples.start).sum())]
        for kind, chosen in self._by_kind():
            own = [shares[:, first : (first := first + len(columns))] for columns in chosen]
            for step, terms in zip(steps, kind.credit(examples, chosen, own), strict=True):
                step.update(terms | {term: step[term] + terms[term] for term in step.keys() & terms.keys()})
        return explanations(steps, examples)


def in_last_steps(terms: list[dict[str, float]], examples: Examples) -> StepTerms:
    """Each example's terms in its last step, and none in its other steps."""
    earlier = examples.last - examples.start
    return [own if age == 0 else {} for own, count in zip(terms, earlier, strict=True) for age in range(count, -1, -1)]


def explanations(steps: StepTerms, examples: Examples) -> list[Explanation]:
    """A step's weight is the sum of its terms' weights."""
    offsets, totals = offsets_of(examples.stop - examples.start), np.array([sum(step.values()) for step in steps], "f4")
    return [Explanation(totals[start:stop], steps[start:stop]) for start, stop in pairwise(offsets)]
