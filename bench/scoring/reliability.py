"""How well predicted risks match the observed rates."""

import numpy as np
from scipy.special import expit, logit

from bench.scoring.calibration import ROUNDING, fit_logistic
from bench.scoring.metrics import Mask, Reals

EDGE = 1e-12
"""A risk of 0 or 1 is moved this far inwards, so that it has a logit."""


def calibration_fits(risks: Reals, positive: Reals, negative: Reals, fitted_on: Mask) -> tuple[Reals, Reals]:
    """The calibration slope and intercept of each seed, and each example's influence on them.

    The slope is b in logit P(y) = a + b logit(risk), with no penalty. The intercept is a with b held at 1. A fit under
    other weights is approximated by adding the weighted sum of the influences: one step of Newton's method.

    Args:
        risks: [seeds, examples].
        positive: [examples], what each counts for as a positive.
        negative: [examples], what each counts for as a negative.
        fitted_on: [examples], which of them to fit.

    Returns:
        [2, seeds] slopes and intercepts, and [2, seeds, examples] influences. Both are undefined for one class, and
        the slope is where the risks part the classes entirely.
    """
    fitted, influence = np.full((2, len(risks)), np.nan), np.zeros((2, *risks.shape))
    y, weights = (positive > 0).astype(float), positive + negative
    cases, others = fitted_on & (positive > 0), fitted_on & (negative > 0)
    if not (cases.any() and others.any()):
        return fitted, influence

    def fit(design: Reals, offset: Reals | float) -> tuple[float, Reals]:
        coefficients = fit_logistic(design, y, weights * fitted_on, offset)
        p = expit(design @ coefficients + offset)
        information = (design.T * (weights * fitted_on * p * (1 - p))) @ design
        return coefficients[0], design @ np.linalg.pinv(information)[0] * weights * (y - p)

    ones = np.ones((len(y), 1))
    for seed, x in enumerate(logit(risks.clip(EDGE, 1 - EDGE))):
        fitted[1, seed], influence[1, seed] = fit(ones, x)
        if x[cases].min() < x[others].max() - ROUNDING and x[others].min() < x[cases].max() - ROUNDING:
            fitted[0, seed], influence[0, seed] = fit(np.column_stack([x - x.mean(), ones]), 0.0)
    return fitted, influence
