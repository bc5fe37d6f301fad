"""A model that scores an example by its few findings that are most strongly associated with the label.

A label often holds if any one of many rare findings is there. A sum over all findings has to learn a weight for each,
and lets a long note's weak ones outvote it. Here only a weight for each rank is learned.
"""

import numpy as np
from scipy import sparse

from bench.core.examples import Examples, patient_folds
from bench.learn.features.matrices import row_numbers, with_values
from bench.utils.arrays import Ints

from .logistic import Vector, elastic_net
from .running import Reals

BEST = np.array([1, 3, 10, 40])
MEANS = (np.arange(BEST[-1])[:, None] < BEST) / BEST
"""[ranks, means]: the logit is linear in the mean strength of the best finding, of the best three, and so on."""
FOLDS = 10
PRIOR = 2.0
"""Examples at the base rate that every column is credited with, so that a rare one has a modest rate."""
CAUTION = 2.0
"""The number of standard errors that are subtracted from a column's rate."""


def _rates(x: sparse.csc_array, y: Vector, weights: Reals) -> tuple[Reals, Reals, Reals]:
    """The rate of y overall; and among the examples that have each column, its rate and their number.

    `weights` is [..., examples]. Each column has the `PRIOR` too.
    """
    columns, weights = x.T.tocsr(), weights.astype(float)
    present = with_values(columns, np.minimum(columns.data, 1.0))
    overall = (weights * y).sum(-1, keepdims=True) / np.maximum(weights.sum(-1, keepdims=True), 1e-9)
    number = (present @ weights.T).T + PRIOR
    return overall, ((present @ (weights * y).T).T + PRIOR * overall) / number, number


def label_rates(x: sparse.csc_array, examples: Examples, label: int) -> tuple[Reals, Reals, Reals]:
    """The three rates of `_rates` for one label, under its label weights."""
    return _rates(x, examples.y[:, label].astype(float), examples.sample_weights()[:, label])


def strengths(x: sparse.csc_array, examples: Examples, label: int) -> Vector:
    """For each column, how far the label's rate among its examples surely exceeds the overall rate."""
    return cautious_excess(*label_rates(x, examples, label))


def cautious_excess(overall: Reals, rate: Reals, number: Reals) -> Vector:
    """How far a cautious estimate of a rate among so many examples lies above the overall rate, or 0."""
    return np.asarray(np.maximum(rate - CAUTION * np.sqrt(rate * (1 - rate) / (number + 1)) - overall, 0))


def _ranked(x: sparse.csc_array, strength: Vector) -> tuple[Ints, Ints, Ints]:
    """The example, column and rank of each example's strongest findings."""
    order = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)]
    rows = x[:, order].tocsr().sorted_indices()
    example = row_numbers(rows)
    rank = np.arange(rows.nnz) - rows.indptr[example]
    kept = rank < len(MEANS)
    return example[kept], order[rows.indices[kept]], rank[kept]


def strongest_terms(x: sparse.csc_array, strength: Vector, by_rank: Vector) -> sparse.csr_array:
    """[examples, columns]: each finding's part of the logit."""
    example, column, rank = _ranked(x, strength)
    return sparse.csr_array((strength[column] * by_rank[rank], (example, column)), x.shape)


def rank_means(x: sparse.csc_array, strength: Vector) -> Vector:
    """[examples, means]: the mean strength of each example's best findings, for each number in `BEST`."""
    example, column, rank = _ranked(x, strength)
    return np.asarray(sparse.csr_array((strength[column], (example, rank)), (x.shape[0], len(MEANS))) @ MEANS)


def fit_ranks(x: sparse.csc_array, train: Examples, label: int) -> tuple[Vector, float]:
    """The weight of each rank, and the bias. An example's strengths come from other patients, as in `predict`."""
    y, fold = train.y[:, label].astype(float), patient_folds(train.patient, FOLDS)
    rows, means = x.tocsr(), np.zeros((len(train), len(BEST)))
    held = fold == np.unique(fold)[:, None]
    for own, strength in zip(
        held, cautious_excess(*_rates(x, y, ~held * train.sample_weights()[:, label])), strict=True
    ):
        means[own] = rank_means(rows[own], strength)
    scale = 1 / (means.std(0) + 0.01)
    weight, bias = elastic_net(sparse.csc_array(means * scale), y, train.weights()[:, label].astype(float), 1.0, 0.0)
    return MEANS @ (weight * scale), bias
