"""The sparse features of `history-xgboost`: counts of each finding now, lately and ever, and trends in numbers."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from bench.core.examples import Examples, Floats, Ints, Mentions, Steps
from bench.core.privacy import MIN_PATIENTS
from bench.learn.features.ragged import RaggedArray
from bench.text.flags import Flag

from .arrays import Arrays
from .bags import counts, lists_of, timelines

CONTEXTS = ("any", "affirmed", "negated", "historical")
SPANS = ("now", "lately", "ever")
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
    """The terms that numbers most often follow, and those numbers' quantiles."""
    steps, first = np.unique(train.last, return_index=True)
    every = max(len(steps) // SAMPLED_STEPS, 1)
    mentions, patients = train.steps.mentions, train.patient[first[::every]]
    numbered = _numbered(mentions, steps[::every])
    ids, numbers = mentions.ids[numbered.values], mentions.numbers[numbered.values]
    shared = np.bincount(np.unique(patients[numbered.owners] << 32 | ids) & 0xFFFFFFFF)
    measured = np.argsort(-shared, kind="stable")[: min(MAX_MEASURED, (shared >= MIN_PATIENTS).sum())]
    levels = [_coarse(level) for term in measured for level in np.quantile(numbers[ids == term], QUANTILES)]
    return {"measured": measured, "levels": np.array(levels, np.float32).reshape(-1, len(QUANTILES))}


def _coarse(level: float) -> float:
    """A large number keeps three digits, since it may be a record number and levels are exported."""
    return level if level < 1000 else float(f"{level:.3g}")


def span_weights(places: RaggedArray) -> Floats:
    """[spans, steps read]: the last step alone; earlier steps, halving with each; all steps alike."""
    age = np.repeat(places.offsets[1:], places.lengths) - 1 - np.arange(len(places.values))
    return np.array([age == 0, np.where((age > 0) & (age <= 10), 0.5 ** (age - 1.0), 0), age >= 0], np.float32)


@dataclass(frozen=True)
class Findings:
    """A step's findings are its terms in each context, its affixes, and the levels that its numbers pass.

    An example's columns are the trends, then for each span and finding log2(1 + the weighted count).
    """

    steps: Steps
    measured: Ints
    levels: Floats
    """[measured terms, quantiles]"""
    spans: int
    """1 where no example has a history."""

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """The term behind each finding."""
        terms = self.steps.mentions.vocabulary
        measured = [terms[term] for term in self.measured for _ in QUANTILES]
        return (*terms * len(CONTEXTS), *self.steps.affixes.vocabulary, *measured)

    @property
    def trends(self) -> int:
        return len(self.measured) * len(CHANGES)

    @property
    def width(self) -> int:
        return self.trends + self.spans * len(self.terms)

    def of_steps(self, steps: Ints) -> sparse.csr_array:
        """[steps, findings] counts."""
        mentions, affixes = self.steps.mentions, self.steps.affixes
        terms, flags = lists_of(mentions, steps), mentions.flags[mentions.positions(steps)]
        doubts = flags & ~np.uint8(Flag.KEPT)
        contexts = [terms.keep(mask) for mask in (doubts == 0, flags & Flag.NEGATED > 0, doubts == Flag.HISTORICAL)]
        owners, term, number = self._numbers(steps)
        which, level = np.nonzero(
            np.where(BELOW, number[:, None] < self.levels[term], number[:, None] > self.levels[term])
        )
        passed = RaggedArray.of(term[which] * len(QUANTILES) + level, np.bincount(owners[which], minlength=len(steps)))
        blocks = [counts(context, len(mentions.vocabulary)) for context in (terms, *contexts)]
        blocks += [counts(lists_of(affixes, steps), len(affixes.vocabulary)), counts(passed, self.levels.size)]
        return sparse.hstack(blocks, "csr")

    def of_examples(self, examples: Examples, columns: Ints) -> sparse.csr_array:
        """[examples, columns], for columns in rising order."""
        steps, places = timelines(examples)
        each, blocks = self.of_steps(steps), [self._trends(examples)[:, columns[columns < self.trends]]]
        span_of, finding = np.divmod(columns - self.trends, max(len(self.terms), 1))
        for span, weights in enumerate(span_weights(places)[: self.spans]):
            wanted = each[:, finding[(columns >= self.trends) & (span_of == span)]]
            block = counts(places.keep(weights > 0), len(steps), weights[weights > 0]) @ wanted
            block.data = np.log2(1 + block.data)
            blocks.append(block)
        return sparse.hstack(blocks, "csr")

    def _numbers(self, steps: Ints) -> tuple[Ints, Ints, Floats]:
        """For each number after a measured term: its step's place, its term's place, and the number."""
        mentions = self.steps.mentions
        place = np.full(len(mentions.vocabulary), -1)
        place[self.measured] = np.arange(len(self.measured))
        numbered = _numbered(mentions, steps)
        numbered = numbered.keep(place[mentions.ids[numbered.values]] >= 0)
        return numbered.owners, place[mentions.ids[numbered.values]], mentions.numbers[numbered.values]

    def _trends(self, examples: Examples) -> sparse.csr_array:
        """[examples, measured terms * changes], from the first of a term's numbers to the last."""
        steps, places = timelines(examples)
        owners, term, number = self._numbers(steps)
        read = RaggedArray.of(np.arange(len(term)), np.bincount(owners, minlength=len(steps))).take(places.values)
        keys, number = places.owners[read.owners] << 32 | term[read.values], number[read.values]
        series, first = np.unique(keys, return_index=True)
        change = number[::-1][np.unique(keys[::-1], return_index=True)[1]] - number[first]
        example, term = np.divmod(series, 1 << 32)
        bounds = (self.levels[term, -2] - self.levels[term, 1])[:, None] * CHANGES
        which, size = np.nonzero(np.where(CHANGES < 0, change[:, None] < bounds, change[:, None] > bounds))
        moved = RaggedArray.of(term[which] * len(CHANGES) + size, np.bincount(example[which], minlength=len(examples)))
        return counts(moved, self.trends)

    def divide(self, example: Examples, columns: Ints, weights: Floats) -> list[dict[str, float]]:
        """Divide the weights of one example's columns among its steps and terms, to explain it.

        A finding's weight goes to the steps that hold it, and a trend's to the last step. Absent findings are left out.
        """
        steps, places = timelines(example)
        each, shares = self.of_steps(steps).tocsc(), span_weights(places)
        terms: list[dict[str, float]] = [defaultdict(float) for _ in steps]
        for column in self.of_examples(example, columns).indices:
            span, finding = divmod(columns[column] - self.trends, max(len(self.terms), 1))
            if span < 0:
                name = self.steps.mentions.vocabulary[self.measured[columns[column] // len(CHANGES)]]
                counted = shares[0]
            else:
                name, counted = self.terms[finding], each[:, [finding]].toarray()[:, 0] * shares[span]
            for step in np.flatnonzero(counted * weights[column]):
                terms[step][name] += float(weights[column] * counted[step] / counted.sum())
        return [dict(step) for step in terms]
