"""Weighs several models' cross-fitted scores into one logit: a stack (Wolpert, 1992) with no weight below 0."""

import numpy as np
import scipy

from .logistic import Vector
from .running import Reals
from .targets import FOLDS, Target, log_loss

EVENNESS = 10.0
"""The penalty on unequal weights. Few cases cannot tell which model is best, and a plain mean then does well."""
SLIGHT = 0.05
"""A penalty that only keeps weights finite where a score separates the classes."""


def _fit(scores: Reals, target: Target, prior: Vector, penalty: Vector) -> tuple[Vector, float]:
    """Weights and an intercept that minimise the loss + (weights - prior) @ penalty @ (weights - prior) / 2."""
    from scipy.optimize import Bounds, minimize

    root = np.sqrt(target.weights @ (target.base_risks * (1 - target.base_risks)) + 1)

    def objective(point: Vector) -> tuple[float, Vector]:
        weights, intercept = point[:-1] / root, point[-1] / root
        logits = target.offset + weights @ scores + intercept
        errors, pull = target.weights * (scipy.special.expit(logits) - target.y), penalty @ (weights - prior)
        loss = log_loss(logits, target) + pull @ (weights - prior) / 2
        return loss, np.append(scores @ errors + pull, errors.sum()) / root

    bounds = Bounds(np.append(np.zeros(len(prior)), -np.inf), np.inf)
    point = minimize(objective, np.append(prior, 0) * root, jac=True, bounds=bounds, options={"gtol": 1e-3}).x / root
    return point[:-1], float(point[-1])


def free_weights(scores: Reals, target: Target) -> tuple[Vector, float]:
    """The best weights for scores [models, examples], and their loss."""
    spread = scores.std(1) + 1e-9
    standard = (scores - scores.mean(1, keepdims=True)) / spread[:, None]
    weights, intercept = _fit(standard, target, np.zeros(len(scores)), SLIGHT * np.eye(len(scores)))
    return weights / spread, log_loss(target.offset + weights @ standard + intercept, target)


def even_weights(scores: Reals, target: Target) -> tuple[Vector, float]:
    """Weights for scores [models, examples] that keep close to a mean of the calibrated scores, and the bias."""
    count = len(scores)
    slopes = np.concatenate([free_weights(one[None], target)[0] for one in scores])
    penalty = EVENNESS * (np.eye(count) - 1 / count) + SLIGHT * np.eye(count)
    weights, intercept = _fit(scores * slopes[:, None], target, np.full(count, 1 / count), penalty)
    return weights * slopes, float(target.offset[0] + intercept)


def cross_fitted_stack(scores: Reals, target: Target) -> Vector:
    """Each example's logit under weights that were chosen without its fold."""
    logits = np.zeros((FOLDS, scores.shape[1]))
    for fold, weights in enumerate(target.training_weights):
        shares, bias = even_weights(scores, Target(target.y, weights, target.offset, target.fold))
        logits[fold] = shares @ scores + bias
    return np.asarray(target.held_out(logits))
