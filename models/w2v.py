"""A support vector machine and boosted trees on the mean word2vec vector of the last step."""

import numpy as np

from bench.core.examples import Examples
from bench.core.model import ModelCard
from bench.utils.arrays import Floats

from .classic.arrays import Arrays
from .classic.bags import in_parts, last_step
from .classic.svm import SVM_SPACE, SvmModel
from .classic.trees import TreeModel, tree_space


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
        inputs=("words", "word_vectors"),
        libraries=("gensim",),
        paper="DSPCR",
        reference="Mikolov and others, 2013; Cortes and Vapnik, 1995",
        departures=(
            "The paper does not say how word vectors are made or pooled. They are trained once on training notes,"
            " centred, scaled to unit length and averaged, and the means are standardised.",
            "The kernel and the loss are those of `svm`.",
        ),
        weighted=True,
    )
    space = SVM_SPACE

    def prepare(self, train: Examples) -> Arrays:
        vectors = np.array(train.steps.word_vectors.values)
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
        inputs=("words", "word_vectors"),
        libraries=("gensim",),
        paper="DSPCR",
        reference="Mikolov and others, 2013; Chen and Guestrin, 2016",
        departures=(
            "The paper does not say how word vectors are made or pooled. They are trained once on training notes,"
            " centred, scaled to unit length and averaged.",
        ),
        weighted=True,
    )
    space = tree_space()

    def prepare(self, train: Examples) -> Arrays:
        return {"vectors": np.array(train.steps.word_vectors.values)}

    def features(self, examples: Examples) -> Floats:
        return _mean_vectors(examples, self.state["vectors"])
