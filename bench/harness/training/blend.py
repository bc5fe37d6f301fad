"""Chooses how to blend models from their validation logits.

The candidates are plain means of the best few members. Fitted weights flatter themselves on a small validation split,
so even the number of members is judged on patients that played no part in ranking them. A board may also have a
default member, which the blend replaces only if it is surely better.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench.core.examples import patient_folds
from bench.scoring.calibration import calibrate
from bench.scoring.selection import surely_positive
from bench.utils.arrays import Floats, Ints

SIZES = (1, 2, 3, 5, 8)
FOLDS = 5
LIMIT = 12.0
"""A member's calibrated logit is capped, so that one that is sure and wrong cannot outvote the rest."""


@dataclass(frozen=True)
class Blend:
    members: list[int]
    valid_logits: Floats
    """Cross-fitted, so that the choice of members does not flatter calibration and thresholds."""


def logits_of(probabilities: NDArray[np.float64]) -> Floats:
    edge = 1 / (1 + np.exp(LIMIT))
    clipped = probabilities.clip(edge, 1 - edge)
    return np.asarray(np.log(clipped / (1 - clipped)), np.float32)


def _loss(probabilities: NDArray[np.floating], labels: NDArray[np.int8], weights: Floats | None) -> NDArray[np.float64]:
    """The Brier score of each example, averaged over labels."""
    return np.asarray((np.square(probabilities - labels) * (1 if weights is None else weights)).mean(-1), np.float64)


def choose_blend(
    probabilities: NDArray[np.float64],
    labels: NDArray[np.int8],
    patient: Ints,
    weights: Floats | None = None,
    default: int | None = None,
) -> Blend:
    """`probabilities` is [members, examples, labels], calibrated. `default` is the place of a member among them."""
    logits, losses = logits_of(probabilities), _loss(probabilities, labels, weights)
    fold = patient_folds(patient, FOLDS)
    rankings = [np.argsort(losses[:, fold != held].sum(1), kind="stable") for held in range(FOLDS)]

    def cross_fitted(size: int) -> Floats:
        blended = np.empty(labels.shape, np.float32)
        for held, ranking in enumerate(rankings):
            blended[fold == held] = logits[ranking[:size]][:, fold == held].mean(0)
        return blended

    def losses_of(size: int) -> NDArray[np.float64]:
        blended = cross_fitted(size)
        return _loss(calibrate(blended, labels, "strict", weights).probabilities(blended), labels, weights)

    by_size = {size: losses_of(size) for size in [*(size for size in SIZES if size < len(logits)), len(logits)]}
    size = min(by_size, key=lambda size: by_size[size].sum())
    if default is not None and not surely_positive(losses[default] - by_size[size], patient):
        return Blend([default], logits[default])
    return Blend(np.argsort(losses.sum(1), kind="stable")[:size].tolist(), cross_fitted(size))
