"""A fit in the store: `fit.json`, `calibration.json`, each split's predictions, and the model's own files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bench.core import versions
from bench.core.examples import Floats
from bench.core.model import Clusters
from bench.core.results import Calibration, Cost, Fit
from bench.utils.cache import read_json, to_json

MODEL = "model"
CALIBRATION = "calibration.json"


@dataclass(frozen=True)
class FitReport:
    """What is kept of a fit beside its predictions."""

    cost: Cost
    score: float
    """Validation MCC, macro over labels."""
    encode_seconds: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    input_remarks: list[str] = field(default_factory=list)
    scoring: int = versions.SCORING
    """The version of the rules that chose its thresholds."""


def write_fit(
    folder: Path, report: FitReport, calibration: Calibration, splits: Mapping[str, tuple[Floats, Clusters | None]]
) -> None:
    (folder / "fit.json").write_text(to_json(report))
    (folder / CALIBRATION).write_text(to_json(calibration))
    for split, (logits, clusters) in splits.items():
        arrays: dict[str, Any] = vars(clusters) if clusters else {}
        np.savez(folder / f"{split}.npz", logits=logits, **arrays)


def read_report(folder: Path) -> FitReport:
    stored = read_json(folder / "fit.json")
    return FitReport(**{"scoring": 1} | stored | {"cost": Cost(**stored["cost"])})


def read_calibration(folder: Path) -> Calibration:
    return Calibration(**read_json(folder / CALIBRATION))


def read_fit(folder: Path, seed: int, split: str) -> Fit:
    report = read_report(folder)
    with np.load(folder / f"{split}.npz") as file:
        clusters = Clusters(file["assignment"], file["embedding"], int(file["count"])) if "count" in file else None
        return Fit(seed, file["logits"], read_calibration(folder), report.cost, report.curve, clusters, report.remarks)
