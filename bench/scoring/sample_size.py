"""How many people a test set needs for intervals of a given width (Riley and others, Statistics in Medicine, 2021)."""

import numpy as np
from scipy.special import logit

from bench.scoring.metrics import Reals
from bench.scoring.reliability import EDGE
from bench.scoring.uncertainty import Z


def for_oe_ratio(rate: float, width: float) -> float:
    """The people needed for an interval of this width around an O:E ratio near 1."""
    return float((1 - rate) / rate / (np.arcsinh(width / 2) / Z) ** 2)


def for_auroc(rate: float, auroc: float, width: float) -> float:
    """The people needed for an interval of this width around the AUROC, from Newcombe's variance."""
    spread, shape = auroc * (1 - auroc), (1 - auroc) / (2 - auroc) + auroc / (1 + auroc)
    square, linear, constant = _variance(width) * rate * (1 - rate), spread * shape / 2, spread * (1 - shape)
    return float((linear + np.sqrt(linear**2 + 4 * square * constant)) / (2 * square))


def for_calibration_slope(risks: Reals, width: float) -> float:
    """For a slope near 1, among people with these risks. It is undefined if all have one risk."""
    risks = risks.clip(EDGE, 1 - EDGE)
    x, information = logit(risks), risks * (1 - risks)
    about_slope = np.mean(information * (x - np.average(x, weights=information)) ** 2)
    return float(1 / _variance(width) / about_slope) if np.ptp(risks) else np.nan


def for_net_benefit(rate: float, sensitivity: float, specificity: float, threshold: float, width: float) -> float:
    """For the standardised net benefit: the net benefit over the rate."""
    harm, false_alerts = (1 - rate) / rate * threshold / (1 - threshold), 1 - specificity
    of_others = harm**2 * false_alerts * (specificity + false_alerts / rate) / (1 - rate)
    return (sensitivity * (1 - sensitivity) / rate + of_others) / _variance(width)


def _variance(width: float) -> float:
    return (width / 2 / Z) ** 2
