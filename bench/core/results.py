"""Stored results as the scorer and the reports read them. Every score is computed from these."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bench.core.examples import Floats, Ints
from bench.core.model import Clusters, Settings


@dataclass(frozen=True)
class Calibration:
    """For each label: probability = sigmoid(logit / temperature + intercept), positive from `threshold` up."""

    temperature: list[float]
    intercept: list[float]
    threshold: list[float]

    def probabilities(self, logits: Floats) -> NDArray[np.float64]:
        scaled = logits.astype(np.float64) / self.temperature + self.intercept
        return np.asarray(np.exp(-np.logaddexp(0, -scaled)))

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
class Fit:
    """One seed of one model, on the board's scored split."""

    seed: int
    logits: Floats
    calibration: Calibration
    cost: Cost = field(default_factory=Cost)
    curve: list[dict[str, float]] = field(default_factory=list)
    clusters: Clusters | None = None
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Row:
    model: str
    status: Literal["ok", "failed", "skipped"]
    fits: tuple[Fit, ...] = ()
    reason: str = ""
    """Why it failed or was skipped, with no note text, id or path."""
    control: bool = False
    ablation_of: str | None = None
    settings: Settings = field(default_factory=dict)
    encode_seconds: float = 0.0
    tune_seconds: float = 0.0
    timing: Cost | None = None
    """From `--timing`: the model alone, at the same batch size and epochs as the others."""


@dataclass(frozen=True)
class GroundTruth:
    """The truth about the scored split, example by example."""

    labels: NDArray[np.int8]
    patient: Ints
    timeline: Ints
    step: Ints
    """The example's last step, which orders the examples of a timeline."""
    subgroups: Mapping[str, NDArray[np.str_]] = field(default_factory=dict)
    sensitivity: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    true_risk: Floats | None = None
    """[examples, labels] probabilities, known only for synthetic data."""


@dataclass(frozen=True)
class Count:
    visits: int
    patients: int


@dataclass(frozen=True)
class BoardMetadata:
    """What a board's rows have in common. It holds no local path."""

    dataset: str
    task: str
    protocol: str
    profile: str
    variant: str
    """How it differs from the profile's defaults, as in `trials-15`; empty if it does not."""
    source_kind: str
    synthetic: bool
    split: Literal["valid", "test"]
    """`valid` under `--validation-only`."""
    label_names: tuple[str, ...]
    forecast: bool
    encoder: str
    """Empty if no row uses one."""
    encoder_mode: str
    terminology: str
    trials: int
    seeds: int
    flow: Mapping[str, Count]
    """What each rule removed, in order."""
    included: Count
    remarks: tuple[str, ...]
    hardware: str
    version: str
    command: str

    @property
    def location(self) -> str:
        """The board's path among the leaderboards, without a suffix."""
        folder = "-".join(part for part in (self.protocol, self.profile, self.variant) if part)
        return f"{self.dataset}/{folder}/{self.task}"


@dataclass(frozen=True)
class Board:
    head: BoardMetadata
    answers: GroundTruth
    rows: tuple[Row, ...]
