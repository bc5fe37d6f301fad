"""A risk from the few findings of an example that speak most strongly for a label.

A label often holds if any one of many rare findings is there. A sum over all findings has to learn a weight for each,
and lets a long note's weak ones outvote it. Here only a weight for each rank is learned.
"""

import numpy as np
from scipy import sparse

from bench.core.examples import Examples, Ints, patient_folds
from bench.learn.features.ragged import RaggedArray

from .logistic import Vector, elastic_net

BEST = np.array([1, 3, 10, 40])
MEANS = (np.arange(BEST[-1])[:, None] < BEST) / BEST
"""[ranks, means]: the logit is linear in the mean strength of the best finding, of the best three, and so on."""
FOLDS = 10
PRIOR = 2.0
"""Examples at the base rate that every column is credited with, so that a rare one has a modest rate."""
CAUTION = 2.0
"""Standard errors that are taken off a rate."""


def label_rates(x: sparse.csc_array, y: Vector) -> tuple[Vector, Vector]:
    """Among the examples that have each column: the label's rate, and their number with the `PRIOR`."""
    present = x.minimum(1).T
    number = present.sum(1) + PRIOR
    return (present @ y + PRIOR * y.mean()) / number, number


def strengths(x: sparse.csc_array, y: Vector) -> Vector:
    """How far each column surely raises the label's rate, or 0."""
    rate, number = label_rates(x, y)
    return np.asarray(np.maximum(rate - CAUTION * np.sqrt(rate * (1 - rate) / (number + 1)) - y.mean(), 0))


def _ranked(x: sparse.csc_array, strength: Vector) -> tuple[Ints, Ints, Ints]:
    """The example, column and rank of each example's strongest findings."""
    order = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)]
    rows = x[:, order].tocsr().sorted_indices()
    example = RaggedArray(rows.indices, rows.indptr).owners
    rank = np.arange(rows.nnz) - rows.indptr[example]
    kept = rank < len(MEANS)
    return example[kept], order[rows.indices[kept]], rank[kept]


def strongest_terms(x: sparse.csc_array, strength: Vector, by_rank: Vector) -> sparse.csr_array:
    """[examples, columns]: each finding's part of the logit."""
    example, column, rank = _ranked(x, strength)
    return sparse.csr_array((strength[column] * by_rank[rank], (example, column)), x.shape)


def fit_ranks(x: sparse.csc_array, train: Examples, label: int) -> tuple[Vector, float]:
    """The weight of each rank, and the bias. An example's strengths come from other patients, as they will later."""
    y, fold = train.y[:, label].astype(float), patient_folds(train.patient, FOLDS)
    rows, by_rank = x.tocsr(), np.zeros((len(train), len(MEANS)))
    for held in (np.flatnonzero(fold == number) for number in np.unique(fold)):
        others = np.setdiff1d(np.arange(len(y)), held)
        strength = strengths(rows[others], y[others]) if len(others) else np.zeros(x.shape[1])
        example, column, rank = _ranked(rows[held], strength)
        by_rank[held[example], rank] = strength[column]
    means = by_rank @ MEANS
    scale = 1 / (means.std(0) + 0.01)
    weight, bias = elastic_net(sparse.csc_array(means * scale), y, train.weights()[:, label].astype(float), 1.0, 0.0)
    return MEANS @ (weight * scale), bias
