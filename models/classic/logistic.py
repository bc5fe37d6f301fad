"""Logistic regression with an elastic net, solved to convergence on a growing set of features."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import sparse

from bench.core.examples import Examples
from bench.scoring.metrics import two_classes

from .arrays import Arrays

type Vector = NDArray[np.float64]
FIRST_FEATURES = 256


@dataclass(frozen=True)
class Tolerance:
    """When a fit may end."""

    loss: float
    """Once an iteration lowers the loss by less than this share."""
    waiting: float
    """And the features that could still join are no more than this share of those that have."""


EXACT, ROUGH = Tolerance(1e-7, 0.0), Tolerance(1e-5, 0.1)


def _solve(
    x: sparse.csc_array, y: Vector, weights: Vector, l1: float, l2: float, start: Vector, bias: float, least_gain: float
) -> tuple[Vector, float]:
    """L-BFGS-B. With w = up - down and both non-negative, the L1 penalty is the smooth sum of up + down."""
    from scipy.optimize import Bounds, minimize

    width, transposed = x.shape[1], x.T
    # Centring the columns and scaling them to equal curvature changes nothing but the number of iterations.
    mean = transposed @ weights / weights.sum()
    curvature = np.maximum(transposed.power(2) @ weights - mean**2 * weights.sum(), 0) / 16 + l2 + 1e-9
    scale = np.append(np.tile(curvature, 2), weights.sum() / 16) ** -0.5

    def objective(scaled: Vector) -> tuple[float, Vector]:
        point = scaled * scale
        w = point[:width] - point[width:-1]
        logits = x @ w + (point[-1] - mean @ w)
        error = weights * (scipy.special.expit(logits) - y)
        slope = transposed @ error - mean * error.sum() + l2 * w
        loss = weights @ (np.logaddexp(0, logits) - y * logits) + l1 * point[:-1].sum() + l2 / 2 * w @ w
        return loss, np.concatenate([l1 + slope, l1 - slope, [error.sum()]]) * scale

    first = np.concatenate([np.maximum(start, 0), np.maximum(-start, 0), [bias + mean @ start]]) / scale
    bounds = Bounds(np.append(np.zeros(2 * width), -np.inf), np.inf)
    options = {"maxiter": 500, "ftol": least_gain, "maxcor": 6}
    point = minimize(objective, first, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x * scale
    w = point[:width] - point[width:-1]
    return w, point[-1] - mean @ w


def elastic_net(x: sparse.csc_array, y: Vector, weights: Vector, c: float, l1_ratio: float) -> tuple[Vector, float]:
    """Minimises c * sum(weights * log loss) + l1_ratio * |w| + (1 - l1_ratio) / 2 * w^2, as scikit-learn does."""
    return next(elastic_net_path(x, y, weights, [c], l1_ratio, EXACT))


def elastic_net_path(
    x: sparse.csc_array, y: Vector, weights: Vector, c_values: Iterable[float], l1_ratio: float, tolerance: Tolerance
) -> Iterator[tuple[Vector, float]]:
    """The weights and bias of `elastic_net` for each c, starting from those of the one before.

    A feature joins only once its slope outweighs the L1 penalty, so most are never solved for.
    """
    w, bias = np.zeros(x.shape[1]), float(np.log((weights @ y) / (weights @ (1 - y))))
    for c in c_values:
        l1, l2, working = l1_ratio / c, (1 - l1_ratio) / c, w != 0
        solved = not working.any()
        while True:
            slope = np.abs(x.T @ (weights * (scipy.special.expit(x @ w + bias) - y)))
            waiting = np.flatnonzero((slope > l1) & ~working)
            if solved and len(waiting) <= tolerance.waiting * working.sum():
                break
            room = max(FIRST_FEATURES, working.sum()) if l1 else len(waiting)
            working[waiting[np.argsort(-slope[waiting], kind="stable")[:room]]] = True
            w[working], bias = _solve(x[:, working], y, weights, l1, l2, w[working], bias, tolerance.loss)
            solved = True
        yield w.copy(), bias


def fit_logistic(features: Any, train: Examples, c: float, l1_ratio: float) -> Arrays:
    """`weight` [features, labels] and `bias` [labels]. A label with one class in training gets its rate."""
    x, weights = sparse.csc_array(features, dtype=np.float64), train.weights().astype(np.float64)
    weight, bias = np.zeros((x.shape[1], train.y.shape[1])), train.log_odds().astype(np.float64)
    for label in learnable(train):
        weight[:, label], bias[label] = elastic_net(x, train.y[:, label].astype(float), weights[:, label], c, l1_ratio)
    return {"weight": weight, "bias": bias}


def learnable(train: Examples) -> list[int]:
    """The labels that have known examples of both classes."""
    return list(np.flatnonzero(two_classes(train.y, train.label_weights)).tolist())
