"""Logistic regression with an L2 penalty, for all folds at once and for one penalty after another."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np
import scipy
from numpy.typing import NDArray

from .running import Reals
from .targets import Target

TOLERANCE = 0.1
"""A fit ends once its gradient is this share of the penalty's, which bounds the relative error of its weights."""
MAX_ITERATIONS = 25
LINE_STEPS = 4


class Design(Protocol):
    """A matrix [examples, columns], known by its products. Several vectors at once lie along the last axis."""

    @property
    def width(self) -> int: ...

    @property
    def mean_squares(self) -> Reals: ...

    def times(self, weights: Reals) -> Reals: ...

    def transposed_times(self, errors: Reals) -> Reals: ...


def _dot(a: Reals, b: Reals) -> Reals:
    """[folds, 1]"""
    return np.asarray(np.vecdot(a, b))[:, None]


def _damped(step: Reals, reach: Reals | float) -> Reals:
    """Newton's step, shortened so that the loss must fall (Bach, 2010). A step of 1 moves no logit past `reach`."""
    return np.asarray(np.sign(step) * np.log1p(np.abs(step) * reach) / reach)


def ridge_path(x: Design, scale: Reals, target: Target, penalties: Iterable[float]) -> Iterator[tuple[Reals, Reals]]:
    """For each penalty, each fold's weights [folds, columns] and its scores [folds, examples] without the intercept.

    It minimises the loss + penalty / 2 * |weights / scale|^2 by conjugate gradients, starting from the last penalty's
    weights. An iteration passes over the matrix twice for all folds together, and its line search not at all.
    """
    y, weights = target.y, target.training_weights
    point = np.zeros((len(weights), x.width), np.float32)
    scores, base = np.zeros_like(weights), np.tile(target.offset, (len(weights), 1))
    for penalty in penalties:
        last: NDArray[np.floating] = np.zeros_like(point)
        direction = last
        for _ in range(MAX_ITERATIONS):
            risks = scipy.special.expit(base + scores)
            errors, curvature = weights * (risks - y), weights * risks * (1 - risks)
            curvature /= (total := curvature.sum(1, keepdims=True) + 1e-6)
            excess = errors.sum(1, keepdims=True)
            base -= _damped(excess / total, 1.0)
            gradient = scale * x.transposed_times(errors - curvature * excess) + penalty * point
            size = _dot(gradient, gradient)
            if (size <= (TOLERANCE * penalty) ** 2 * _dot(point, point) + 1e-12).all():
                break
            direction = direction * np.maximum((size - _dot(gradient, last)) / (_dot(last, last) + 1e-12), 0) - gradient
            last, moves = gradient, x.times(scale * direction)
            # The intercept moves too, so as to keep the mean risk.
            shift = _dot(curvature, moves)
            along, length = penalty * _dot(point, direction), penalty * _dot(direction, direction)
            step = _line_search(base + scores, moves - shift, target, along, length)
            point += step * direction
            scores += step * moves
            base -= step * shift
        yield scale * point, scores.copy()


def _line_search(logits: Reals, moves: Reals, target: Target, along: Reals, length: Reals) -> Reals:
    """The step that minimises the loss of logits + step * moves, plus along * step + length / 2 * step^2."""
    step, reach = np.zeros_like(along), np.abs(moves).max(1, keepdims=True) + 1e-12
    weighted = target.training_weights * moves
    for _ in range(LINE_STEPS):
        risks = scipy.special.expit(logits + step * moves)
        slope = _dot(weighted, risks - target.y) + along + step * length
        step -= _damped(slope / (_dot(weighted * moves, risks * (1 - risks)) + length + 1e-12), reach)
    return step
