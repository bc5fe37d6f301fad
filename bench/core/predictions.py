"""The scores of one row of a board, by seed, fold and example.

Trained models, the ensemble, scores made elsewhere and external validations all reach a board in this form.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bench.core import versions
from bench.core.model import Clusters
from bench.utils.arrays import Floats

type Risks = NDArray[np.float64]


def sigmoid(logits: NDArray[np.floating]) -> Risks:
    """SciPy's `expit`, for code that must start without importing SciPy."""
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))


@dataclass(frozen=True)
class Calibration:
    """For each label: risk = sigmoid(logit / temperature + intercept), and an alert from `threshold` up."""

    temperature: list[float]
    intercept: list[float]
    threshold: list[float]
    already_risks: bool = False
    """The stored scores are risks and not logits, and are taken exactly as they are."""

    @classmethod
    def of_risks(cls, threshold: list[float]) -> "Calibration":
        return cls([1.0] * len(threshold), [0.0] * len(threshold), threshold, already_risks=True)

    def probabilities(self, logits: Floats) -> Risks:
        if self.already_risks:
            return logits.astype(np.float64)
        return sigmoid(logits.astype(np.float64) / self.temperature + self.intercept)

    def decisions(self, logits: Floats) -> NDArray[np.bool_]:
        return self.probabilities(logits) >= np.asarray(self.threshold)


@dataclass(frozen=True)
class Cost:
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    trained_examples: int = 0
    """Training examples times epochs."""
    predicted_examples: int = 0
    peak_bytes: int = 0
    device: str = ""


@dataclass(frozen=True)
class FitReport:
    """What is known of a fit beside its predictions."""

    cost: Cost = field(default_factory=Cost)
    score: float | None = None
    """Validation MCC, macro over labels. None if the row was not validated on this data."""
    encode_seconds: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)
    """One entry for each epoch."""
    remarks: list[str] = field(default_factory=list)
    input_remarks: list[str] = field(default_factory=list)
    scoring: int = versions.SCORING
    """The version of the rules that chose its thresholds."""
    cross_validated_auroc: float | None = None
    """Of a model that cross-fits, over the training and validation examples together."""


@dataclass(frozen=True)
class FitResult:
    """One seed of one row, on one fold's validation or test examples."""

    logits: Floats
    """[examples, labels]"""
    calibration: Calibration
    report: FitReport = field(default_factory=FitReport)
    clusters: Clusters | None = None


@dataclass(frozen=True)
class Predictions:
    """`fits[seed][fold]`. The methods join a seed's folds, which is the order of the board's `GroundTruth`."""

    fits: tuple[tuple[FitResult, ...], ...]
    tune_seconds: float = 0.0
    timing: Cost | None = None
    """From `--timing`: the model alone, at the same batch size and epochs as the others."""
    shares: Mapping[float, "Predictions"] = field(default_factory=dict)
    """From `--learning-curve`: the same row after learning from each share of the people."""

    @property
    def seeds(self) -> range:
        return range(len(self.fits))

    def _joined(self, seed: int, part: Callable[[FitResult], NDArray[np.floating]]) -> Risks:
        return np.concatenate([part(fit) for fit in self.fits[seed]], dtype=np.float64)

    def logits(self, seed: int) -> Risks:
        """[examples, labels] before calibration, so they compare only within a fold."""
        return self._joined(seed, lambda fit: fit.logits)

    def risks(self, seed: int) -> Risks:
        """[examples, labels] calibrated probabilities."""
        return self._joined(seed, lambda fit: fit.calibration.probabilities(fit.logits))

    def thresholds(self, seed: int) -> Risks:
        """[examples, labels]: the risk from which each example raises an alert."""
        return self._joined(seed, lambda fit: np.broadcast_to(fit.calibration.threshold, fit.logits.shape))
