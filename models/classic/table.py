"""The members of a stack that read structured data: regressions and boosted trees on its matrix."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from bench.core.examples import Examples
from bench.utils.arrays import Floats, Ints

from .members import Linear, linear_member
from .nonlinear import TREE_COLUMNS, Trees, boosted_folds, largest
from .running import Reals
from .targets import Target

TREES = {"eta": 0.1, "colsample_bytree": 0.5, "subsample": 0.8, "min_child_weight": 1, "lambda": 5}
DEPTHS = (2, 5)
"""Shallow trees suit few cases, and deep ones find what only holds for some patients."""


@dataclass(frozen=True)
class StructuredMatrix:
    """`Examples.structured`, as a `Design`."""

    matrix: sparse.csr_array

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    @cached_property
    def mean_squares(self) -> Reals:
        return np.asarray(self.matrix.power(2).mean(0))

    def times(self, weights: Reals) -> Reals:
        return np.ascontiguousarray((self.matrix @ weights.T).T)

    def transposed_times(self, errors: Reals) -> Reals:
        return np.ascontiguousarray((self.matrix.T @ errors.T).T)

    def dense(self, rows: Ints, columns: Ints) -> Floats:
        """Some of the matrix, with NaN for what was not recorded. No recorded value has the score 0."""
        values = self.matrix[:, columns][rows].toarray()
        return np.where(values == 0, np.float32(np.nan), values)

    def z_scores(self, target: Target) -> Reals:
        """[folds, columns]: how strongly each column goes with the target, among the people that a fold learns from."""
        weights, errors = target.training_weights, target.y - target.base_risks
        covariance = self.transposed_times(weights * (errors - target.mean(errors)))
        sums, squares = self.transposed_times(weights), StructuredMatrix(self.matrix.power(2)).transposed_times(weights)
        spread = np.maximum(squares - sums**2 / (weights.sum(1, keepdims=True) + 1e-9), 0)
        return np.asarray(np.abs(covariance) / np.sqrt(spread + 2) + 1e-9)


def _targets(train: Examples, label: int) -> list[Target]:
    """The label, and then the time to its event if that is known."""
    return list(filter(None, [Target.of_label(train, label, train.sample_weights()), Target.of_survival(train, label)]))


def table_regressions(table: StructuredMatrix, train: Examples, label: int) -> list[Linear]:
    """For each target a plain L2 penalty, and one that spares the columns which go most with it."""
    return [
        linear_member(table, target, importance)
        for target in _targets(train, label)
        for importance in (None, table.z_scores(target))
    ]


def table_trees(table: StructuredMatrix, train: Examples, label: int, threads: int) -> list[Trees]:
    """Trees of each depth. Their forests read the sparse matrix, in which no entry means not recorded."""

    def grown(target: Target, depth: int) -> Trees:
        columns = largest(table.z_scores(target), TREE_COLUMNS)
        settings = TREES | {"max_depth": depth}
        return boosted_folds(target, lambda fold, rows: table.dense(rows, columns[fold]), columns, settings, threads)

    return [grown(target, depth) for target in _targets(train, label) for depth in DEPTHS]
