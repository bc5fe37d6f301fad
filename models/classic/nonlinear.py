"""The members of a stack that are not linear: boosted trees, and the model of an example's strongest findings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bench.core.model import Settings
from bench.learn.forest import Forest
from bench.learn.hardware import safe_threads
from bench.utils.arrays import Floats, Ints

from .logistic import Vector
from .members import LEAST_GAIN, Association, Member
from .running import Reals
from .stack import free_weights
from .strongest import BEST, MEANS, cautious_excess, rank_means
from .targets import Target

if TYPE_CHECKING:
    from scipy import sparse

TREE_COLUMNS, STRONG_COLUMNS = 300, 600
TREES = {"eta": 0.15, "max_depth": 4, "colsample_bytree": 0.3, "subsample": 0.8, "min_child_weight": 0.5, "lambda": 3}
BINS = 32
ROUNDS_AT_ONCE, MAX_ROUNDS = 20, 200
MAX_ROWS = 60_000
"""A fold's trees learn from at most so many examples."""


def largest(scores: Reals, count: int) -> list[Ints]:
    """For each fold, in rising order, the columns with the largest scores above 0."""
    last = max(scores.shape[1] - count, 0)
    return [np.flatnonzero(own > np.partition(np.pad(own, (0, 1)), last)[last]) for own in scores]


def _counts(association: Association, columns: list[Ints]) -> list[sparse.csc_array]:
    """For each fold, the counts of its own columns."""
    union = np.unique(np.concatenate(columns))
    counts = association.x.counts_of(union)
    return [counts[:, np.searchsorted(union, own)] for own in columns]


@dataclass(frozen=True)
class Strongest(Member):
    strength: Vector
    """[columns]"""
    by_rank: Vector


def strongest_member(association: Association) -> Strongest:
    """The model of an example's strongest findings, as `strongest.py` describes it, fitted in every fold."""
    target = association.target
    excess = cautious_excess(association.overall, association.rates[0], association.number)
    columns, strengths = largest(excess, STRONG_COLUMNS), np.zeros(excess.shape)
    means = np.zeros((len(target.y), len(BEST)))
    for fold, (own, counts) in enumerate(zip(columns, _counts(association, columns), strict=True)):
        strengths[fold, own] = excess[fold, own]
        means[target.fold == fold] = rank_means(counts, excess[fold, own])[target.fold == fold]
    weights = free_weights(means.T, target)[0]
    bias = -float(np.average(means @ weights, weights=target.weights))
    return Strongest(means @ weights + bias, bias, strengths.mean(0), MEANS @ weights)


@dataclass(frozen=True)
class Trees(Member):
    forest: Forest
    """Its features are the dense ones, and then the columns of counts."""


def trees_member(target: Target, dense: Floats, association: Association, threads: int) -> Trees:
    """Trees on dense features [examples, features] and on the counts of the columns that go most with the target."""
    columns = largest(association.z_scores(), TREE_COLUMNS)
    counts = [own.tocsr() for own in _counts(association, columns)]
    places = [np.append(np.arange(dense.shape[1]), dense.shape[1] + own) for own in columns]
    return boosted_folds(
        target, lambda fold, rows: np.hstack([dense[rows], counts[fold][rows].toarray()]), places, TREES, threads
    )


def boosted_folds(
    target: Target, features: Callable[[int, Ints], Floats], places: list[Ints], settings: Settings, threads: int
) -> Trees:
    """The folds' trees grow side by side until more of them no longer help the held-out examples.

    `features(fold, rows)` gives some examples' features for one fold, and `places[fold]` has their numbers.
    """
    from bench.learn.load_xgboost import xgboost

    threads = safe_threads(threads)
    parameters = {"objective": "binary:logistic", "base_score": 0.5, "max_bin": BINS, "nthread": threads, **settings}
    shuffled, fits = np.random.default_rng(0).permutation(len(target.y)), []
    for fold, weights in enumerate(target.training_weights):
        rows, held = np.sort(shuffled[weights[shuffled] > 0][:MAX_ROWS]), np.flatnonzero(target.fold == fold)
        x, held_x = features(fold, rows), features(fold, held)
        known = {"label": target.y[rows], "weight": weights[rows], "base_margin": target.offset[rows]}
        learning = xgboost.QuantileDMatrix(x, **known, max_bin=BINS, nthread=threads)
        fits.append((xgboost.Booster(parameters | {"seed": fold}, [learning]), learning, held, held_x))
    scores, last = np.zeros(target.training_weights.shape), np.inf
    for first in range(0, MAX_ROUNDS, ROUNDS_AT_ONCE):
        rounds = (first, first + ROUNDS_AT_ONCE)
        for fold, (booster, learning, held, held_x) in enumerate(fits):
            for number in range(*rounds):
                booster.update(learning, number)
            scores[fold, held] += booster.inplace_predict(held_x, iteration_range=rounds, predict_type="margin")
        if (loss := free_weights(target.held_out(scores)[None], target)[1]) > last - max(LEAST_GAIN, 0.003 * loss):
            break
        last = loss
    forest = Forest.sum([Forest.of(fit[0]).renumbered(own) for fit, own in zip(fits, places, strict=True)])
    bias = -float(np.average(target.held_out(scores), weights=target.weights))
    return Trees(target.held_out(scores) + bias, bias, forest.times(1 / len(fits)))
