"""A fit in the store: `fit.json`, `calibration.json`, each split's predictions, and the model's own files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.model import Clusters
from bench.core.predictions import Calibration, FitReport, FitResult, Risks
from bench.harness.store import migrate
from bench.utils.arrays import Floats
from bench.utils.serialise import read_json, to_json, typed

MODEL = "model"
CALIBRATION = "calibration.json"


def write_fit(
    folder: Path,
    report: FitReport,
    calibration: Calibration,
    splits: Mapping[str, tuple[Floats | Risks, Clusters | None]],
) -> None:
    (folder / "fit.json").write_text(to_json(report))
    (folder / CALIBRATION).write_text(to_json(calibration))
    for split, (logits, clusters) in splits.items():
        arrays: dict[str, Any] = vars(clusters) if clusters else {}
        np.savez(folder / f"{split}.npz", logits=logits, **arrays)


def read_report(folder: Path) -> FitReport:
    return typed(migrate.fit_report(read_json(folder / "fit.json")), FitReport)


def read_calibration(folder: Path) -> Calibration:
    return typed(read_json(folder / CALIBRATION), Calibration)


def read_fit(folder: Path, split: str) -> FitResult:
    with np.load(folder / f"{split}.npz") as file:
        clusters = Clusters(file["assignment"], file["embedding"], int(file["count"])) if "count" in file else None
        return FitResult(file["logits"], read_calibration(folder), read_report(folder), clusters)
