"""Which trial leads a study: the default settings, until a trial beats them by more than luck would."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bench.core.examples import Examples
from bench.scoring.metrics import class_weights, macro_mcc, mcc, two_classes
from bench.scoring.selection import STANDARD_ERRORS

RESAMPLES = 200

type Decisions = NDArray[np.bool_]


def _resampled_mcc(decisions: Decisions, valid: Examples) -> NDArray[np.float64]:
    """[resamples]: macro MCC with people weighed at random. Every call draws the same weights."""
    positive, negative = class_weights(valid.y, valid.label_weights)
    person = np.unique(valid.patient, return_inverse=True)[1]
    by_person = sparse.csr_array((np.ones(len(valid)), (person, np.arange(len(valid)))))
    draws = np.random.default_rng(0).standard_exponential((RESAMPLES, by_person.shape[0]))
    counts = (draws @ (by_person @ each) for each in (positive * decisions, negative * decisions, positive, negative))
    return np.asarray(mcc(*counts)[:, two_classes(valid.y, valid.label_weights)].mean(1))


def sure_gain(trial: Decisions, default: Decisions, valid: Examples) -> float:
    """The trial's gain in validation MCC, less `STANDARD_ERRORS` of it. The error is paired, and over people."""
    gain = macro_mcc(trial, valid.y, valid.label_weights) - macro_mcc(default, valid.y, valid.label_weights)
    if gain <= 0:
        return gain
    return gain - STANDARD_ERRORS * float(np.std(_resampled_mcc(trial, valid) - _resampled_mcc(default, valid)))


@dataclass(frozen=True)
class Leader:
    """The trial with the largest `sure_gain` above 0, or else the first that did not fail."""

    valid: Examples
    default: Decisions | None = None
    gain: float = 0.0

    def beaten_by(self, trial: Decisions) -> bool:
        return self.default is None or sure_gain(trial, self.default, self.valid) > self.gain

    def replaced_by(self, trial: Decisions) -> "Leader":
        default = trial if self.default is None else self.default
        return Leader(self.valid, default, sure_gain(trial, default, self.valid))
