"""What the text pipeline finds in a timeline, as counts: terms in context, the levels of numbers, and their trends."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bench.core.examples import Examples, Steps
from bench.core.inputs import Mentions, Terms
from bench.core.privacy import MIN_PATIENTS
from bench.learn.features.matrices import named_rows
from bench.learn.features.ragged import RaggedArray
from bench.text.readings import READINGS, term_as_read
from bench.utils.arrays import Floats, Ints

from .arrays import Arrays
from .bags import lists_of
from .columns import Counts, Span, StepTerms, TermCounts, has_history, in_last_steps, step_positions
from .running import RunningMatrix

CONTEXTS = ("any", "affirmed", "negated", "historical")
"""The `READINGS` of a mention that are counted."""
SPANS: tuple[Span, ...] = ("now", "lately", "ever")
QUANTILES = (0.05, 0.15, 0.3, 0.5, 0.5, 0.7, 0.85, 0.95)
BELOW = np.arange(len(QUANTILES)) < len(QUANTILES) // 2
"""For these levels a finding is a number below the level. For the others it is a number above."""
CHANGES = np.array([-1, -0.3, 0.3, 1])
"""Trends: a fall or a rise by more than these parts of the range between the 15th and the 85th percentile."""
MAX_MEASURED = 300
SAMPLED_STEPS = 20_000


def _numbered(mentions: Mentions, steps: Ints) -> RaggedArray:
    """For each step, the positions of the mentions that a number follows."""
    positions = mentions.positions(steps)
    return RaggedArray.of(positions, mentions.lengths(steps)).keep(np.isfinite(mentions.numbers[positions]))


def learn_levels(train: Examples) -> Arrays:
    """The terms that numbers most often follow and those numbers' quantiles, and how many `SPANS` the examples have.

    Whatever the floor of the vocabulary, it takes `MIN_PATIENTS` people's numbers to make quantiles.
    """
    steps, first = np.unique(train.last, return_index=True)
    every = max(len(steps) // SAMPLED_STEPS, 1)
    mentions, patients = train.steps.mentions, train.patient[first[::every]]
    numbered = _numbered(mentions, steps[::every])
    ids, numbers = mentions.ids[numbered.values], mentions.numbers[numbered.values]
    shared = np.bincount(np.unique(patients[numbered.owners] << 32 | ids) & 0xFFFFFFFF)
    measured = np.argsort(-shared, kind="stable")[: min(MAX_MEASURED, (shared >= MIN_PATIENTS).sum())]
    levels = [_coarse(level) for term in measured for level in np.quantile(numbers[ids == term], QUANTILES)]
    spans = np.array(len(SPANS) if has_history(train) else 1)
    return {"measured": measured, "levels": np.array(levels, np.float32).reshape(-1, len(QUANTILES)), "spans": spans}


def _coarse(level: float) -> float:
    """A large number keeps three digits, since it may be a record number and levels are exported."""
    return level if level < 1000 else float(f"{level:.3g}")


@dataclass(frozen=True)
class Measures:
    """The numbers that follow the measured terms."""

    mentions: Mentions
    measured: Ints
    levels: Floats
    """[measured terms, quantiles]"""

    def of_steps(self, steps: Ints) -> tuple[Ints, Ints, Floats]:
        """For each number in reading order: its step's place, its term's place, and the number."""
        mentions = self.mentions
        place = np.full(len(mentions.vocabulary), -1)
        place[self.measured] = np.arange(len(self.measured))
        numbered = _numbered(mentions, steps)
        numbered = numbered.keep(place[mentions.ids[numbered.values]] >= 0)
        return numbered.owners, place[mentions.ids[numbered.values]], mentions.numbers[numbered.values]

    def names(self, each: int) -> list[str]:
        """The measured terms, with each repeated."""
        return [self.mentions.vocabulary[term] for term in self.measured.tolist() for _ in range(each)]


def _passed(values: Floats, bounds: NDArray[np.floating], below: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    """The pairs of a value and a bound of its own [values, bounds] that it lies beyond."""
    which, bound = np.nonzero(np.where(below, values[:, None] < bounds, values[:, None] > bounds))
    return which, bound


@dataclass(frozen=True)
class Trends(Counts):
    """For each measured term, the `CHANGES` that it passes from the example's first number to its last."""

    measures: Measures

    @property
    def widths(self) -> list[int]:
        return [len(self.measures.measured) * len(CHANGES)]

    def blocks(self, examples: Examples, chosen: Sequence[Ints]) -> list[RunningMatrix]:
        steps, start, stop = step_positions(examples)
        step, term, number = self.measures.of_steps(steps)
        order, levels = np.argsort(term, kind="stable"), self.measures.levels
        # The numbers of a term lie together and in order, so an example's are a range of them.
        before = np.zeros((len(levels), len(steps) + 1), np.int64)
        np.add.at(before, (term, step + 1), 1)
        before = before.cumsum().reshape(before.shape).T
        first, end = before[start], before[stop]
        example, term = np.nonzero(end > first)
        change = number[order[end[example, term] - 1]] - number[order[first[example, term]]]
        which, size = _passed(change, (levels[term, -2] - levels[term, 1])[:, None] * CHANGES, CHANGES < 0)
        moved = RaggedArray.of(term[which] * len(CHANGES) + size, np.bincount(example[which], minlength=len(examples)))
        return [RunningMatrix.plain(moved.counts(self.widths[0])[:, chosen[0]])]

    def credit(self, examples: Examples, chosen: Sequence[Ints], shares: Sequence[sparse.csr_array]) -> StepTerms:
        """A trend's weight goes to the last step."""
        names = self.measures.names(len(CHANGES))
        return in_last_steps(named_rows(shares[0], [names[column] for column in chosen[0]]), examples)


@dataclass(frozen=True)
class Findings(TermCounts):
    """A step's findings are its terms in each context, any affixes, and the levels that its numbers pass."""

    measures: Measures
    contexts: Sequence[str]
    affixes: Terms | None
    spans: Sequence[Span]

    @cached_property
    def groups(self) -> list[int]:
        affixes = len(self.affixes.vocabulary) if self.affixes else 0
        return [len(self.measures.mentions.vocabulary) * len(self.contexts) + affixes + self.measures.levels.size]

    def of_steps(self, steps: Ints) -> sparse.csr_array:
        mentions, levels = self.measures.mentions, self.measures.levels
        terms, flags = lists_of(mentions, steps), mentions.flags[mentions.positions(steps)]
        blocks = [terms.keep(READINGS[name](flags)).counts(len(mentions.vocabulary)) for name in self.contexts]
        if self.affixes:
            blocks.append(lists_of(self.affixes, steps).counts(len(self.affixes.vocabulary)))
        step, term, number = self.measures.of_steps(steps)
        which, level = _passed(number, levels[term], BELOW)
        passed = RaggedArray.of(term[which] * len(QUANTILES) + level, np.bincount(step[which], minlength=len(steps)))
        return sparse.hstack([*blocks, passed.counts(levels.size)], "csr")

    def named(self, steps: Ints, counts: sparse.csr_array, shares: sparse.csr_array) -> StepTerms:
        terms = [term_as_read(term, name) for name in self.contexts for term in self.measures.mentions.vocabulary]
        affixes = self.affixes.vocabulary if self.affixes else ()
        return named_rows(counts * shares, (*terms, *affixes, *self.measures.names(len(QUANTILES))))


def findings_of(steps: Steps, learned: Arrays, contexts: Sequence[str], affixes: Terms | None = None) -> list[Counts]:
    """The kinds of count for trends and for findings. `learned` holds what `learn_levels` gave."""
    measures = Measures(steps.mentions, learned["measured"], learned["levels"])
    return [Trends(measures), Findings(measures, contexts, affixes, SPANS[: int(learned["spans"])])]
