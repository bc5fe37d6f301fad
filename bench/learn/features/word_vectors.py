"""A word2vec vector for each term of the input `words`. All models, trials and seeds of a fold share them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.core.cohort import Cohort
from bench.core.features import Featuriser
from bench.core.inputs import Terms, WordVectors
from bench.learn.features.examples import examples_of
from bench.learn.features.notes import scratch
from bench.learn.features.words import WordFeaturiser
from bench.utils.arrays import Floats, Ints

FILE = "vectors.npy"
DIMENSIONS, CONTEXT = 100, 5
WORDS_READ = {"quick": 7_000_000, "full": 250_000_000}
FEWEST_PASSES, MOST_PASSES = 5, 40
"""A small corpus needs many passes. If five passes would exceed `WORDS_READ`, a random part of the corpus is read."""


@dataclass(frozen=True)
class _Sentences:
    words: Terms
    steps: Ints

    def __iter__(self) -> Iterator[list[int]]:
        return (self.words.ids[self.words.offsets[step] : self.words.offsets[step + 1]].tolist() for step in self.steps)


def _word2vec(words: Terms, steps: Ints, words_read: int) -> Floats:
    """[vocabulary, dimensions], centred and of unit length. It trains on one thread, so that it repeats."""
    from gensim.models import Word2Vec

    steps = np.random.default_rng(0).permutation(steps)
    steps = steps[np.cumsum(words.lengths(steps)) * FEWEST_PASSES <= words_read]
    vectors = np.zeros((len(words.vocabulary), DIMENSIONS), np.float32)
    if total := int(words.lengths(steps).sum()):
        learned = Word2Vec(
            _Sentences(words, steps),
            vector_size=DIMENSIONS,
            window=CONTEXT,
            epochs=min(words_read // total, MOST_PASSES),
            min_count=1,
            workers=1,
            seed=0,
        ).wv
        centred = learned.vectors - learned.vectors.mean(0)
        vectors[learned.index_to_key] = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)
    return vectors


class WordVectorFeaturiser(Featuriser):
    def learn(self, cohort: Cohort, folder: Path) -> None:
        words = WordFeaturiser(self.options, self.cache)
        steps = examples_of(cohort, {}, self.cache).take(cohort.rows("train")).step_rows()
        with scratch(folder) as learned, scratch(folder) as applied:
            words.learn(cohort, learned)
            words.apply(learned, cohort, applied)
            np.save(folder / FILE, _word2vec(words.open(learned, applied), steps, WORDS_READ[self.options.profile]))

    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        return []

    def open(self, learned: Path, applied: Path) -> WordVectors:
        return WordVectors(np.load(learned / FILE, mmap_mode="r"))
