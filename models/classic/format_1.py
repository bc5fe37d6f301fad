"""Predicts with a `tfidf-lr` of format 1, which read the inputs `words` and `affixes`. See `store.migrate`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import sparse

from bench.core.examples import Examples, Steps
from bench.learn.features.matrices import named_rows, positions
from bench.learn.features.ragged import RaggedArray
from bench.learn.features.vocabulary import known
from bench.utils.arrays import Ints

from ..tfidf_lr import TfidfLogisticRegression
from .arrays import load_arrays
from .bags import lists_of
from .columns import Counts, Span, StepTerms, TermCounts


@dataclass(frozen=True)
class _Terms(TermCounts):
    """Words, affixes and pairs of words, in one group."""

    given: Steps
    pairs: Ints
    """Sorted, each as first word * vocabulary + second word."""
    spans: Sequence[Span]

    @property
    def groups(self) -> list[int]:
        return [len(self.given.words.vocabulary) + len(self.given.affixes.vocabulary) + len(self.pairs)]

    def of_steps(self, steps: Ints) -> sparse.csr_array:
        words, affixes = self.given.words, self.given.affixes
        lists = lists_of(words, steps)
        keys = lists.values.astype(np.int64) * len(words.vocabulary) + np.roll(lists.values, -1)
        pairs = RaggedArray(positions(keys, self.pairs), lists.offsets).keep(np.diff(lists.owners, append=-1) == 0)
        single = [lists.counts(len(words.vocabulary)), lists_of(affixes, steps).counts(len(affixes.vocabulary))]
        return sparse.hstack([*single, known(pairs).counts(len(self.pairs))], "csr")

    def named(self, steps: Ints, counts: sparse.csr_array, shares: sparse.csr_array) -> StepTerms:
        words = self.given.words.vocabulary
        pairs = (f"{words[pair // len(words)]} {words[pair % len(words)]}" for pair in self.pairs.tolist())
        return named_rows(counts * shares, (*words, *self.given.affixes.vocabulary, *pairs))


class StoredTfidf(TfidfLogisticRegression):
    card = replace(TfidfLogisticRegression.card, inputs=("words", "affixes"))

    def kinds(self, examples: Examples) -> list[Counts]:
        return [_Terms(examples.steps, self.state["pairs"], self.spans())]

    def load(self, folder: Path, examples: Examples) -> None:
        self.state = load_arrays(folder, "linear")
        self.state |= {"columns": np.arange(self.state["idf"].size), "idf": self.state["idf"].ravel()}
