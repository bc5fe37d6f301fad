"""A support vector machine and boosted trees on the mean word2vec vector of the last step."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bench.core.examples import Examples
from bench.core.inputs import Terms
from bench.core.model import ModelCard, Setting, Settings
from bench.utils.arrays import Floats, Ints

from .classic.arrays import Arrays
from .classic.bags import in_parts, last_step
from .classic.svm import SvmModel, svm_space
from .classic.trees import TreeModel, tree_space

WORD2VEC = {"dimensions": Setting(100), "context": Setting(5), "words_read": Setting(250_000_000, quick=7_000_000)}
FEWEST_PASSES, MOST_PASSES = 5, 40
"""A small corpus needs many passes. If five passes would exceed `words_read`, a random part of the corpus is read."""


@dataclass(frozen=True)
class _Sentences:
    words: Terms
    steps: Ints

    def __iter__(self) -> Iterator[list[int]]:
        return (self.words.ids[self.words.offsets[step] : self.words.offsets[step + 1]].tolist() for step in self.steps)


def _word_vectors(train: Examples, settings: Settings, seed: int) -> Floats:
    """[vocabulary, dimensions] of unit length, from the training steps, on one thread so that a seed repeats."""
    from gensim.models import Word2Vec

    words, steps = train.steps.words, np.random.default_rng(seed).permutation(train.step_rows())
    steps = steps[np.cumsum(words.lengths(steps)) * FEWEST_PASSES <= settings["words_read"]]
    vectors = np.zeros((len(words.vocabulary), settings["dimensions"]), np.float32)
    if total := int(words.lengths(steps).sum()):
        learned = Word2Vec(
            _Sentences(words, steps),
            vector_size=settings["dimensions"],
            window=settings["context"],
            epochs=min(settings["words_read"] // total, MOST_PASSES),
            min_count=1,
            workers=1,
            seed=seed,
        ).wv
        centred = learned.vectors - learned.vectors.mean(0)
        vectors[learned.index_to_key] = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)
    return vectors


def _mean_vectors(examples: Examples, vectors: Floats) -> Floats:
    """[examples, dimensions], and zero for a step with no known word."""

    def means(part: Examples) -> Floats:
        counts = last_step(part.steps.words, part)
        return np.asarray(counts @ vectors / np.maximum(counts.sum(1), 1)[:, None])

    return in_parts(examples, means)


class Word2VecSvm(SvmModel):
    card = ModelCard(
        name="w2v-svm",
        summary="A support vector machine on the last step's mean word2vec vector",
        inputs=("words",),
        libraries=("gensim",),
        paper="DSPCR",
        reference="Mikolov and others, 2013; Cortes and Vapnik, 1995",
        departures=(
            "The paper does not say how word vectors are made or pooled. They are trained on training notes, centred,"
            " scaled to unit length and averaged, and the means are standardised.",
            "The kernel and the loss are those of `svm`.",
        ),
        weighted=True,
    )
    space = svm_space(**WORD2VEC)

    def prepare(self, train: Examples) -> Arrays:
        vectors = _word_vectors(train, self.settings, self.context.seed)
        means = _mean_vectors(train, vectors)
        return {"vectors": vectors, "centre": means.mean(0), "spread": np.maximum(means.std(0), 1e-6)}

    def inputs(self, examples: Examples) -> Floats:
        return np.asarray(
            (_mean_vectors(examples, self.state["vectors"]) - self.state["centre"]) / self.state["spread"]
        )


class Word2VecXgboost(TreeModel):
    card = ModelCard(
        name="w2v-xgboost",
        summary="Boosted trees on the last step's mean word2vec vector",
        inputs=("words",),
        libraries=("gensim",),
        paper="DSPCR",
        reference="Mikolov and others, 2013; Chen and Guestrin, 2016",
        departures=(
            "The paper does not say how word vectors are made or pooled. They are trained on training notes, centred,"
            " scaled to unit length and averaged.",
        ),
        weighted=True,
    )
    space = tree_space(**WORD2VEC)

    def prepare(self, train: Examples) -> Arrays:
        return {"vectors": _word_vectors(train, self.settings, self.context.seed)}

    def features(self, examples: Examples) -> Floats:
        return _mean_vectors(examples, self.state["vectors"])
