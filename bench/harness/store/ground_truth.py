"""The true labels of a fold's validation and test examples, with the description of its cohort."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.cohort import SENSITIVITY, SUBGROUP, Cohort
from bench.core.results import GroundTruth
from bench.harness.store import migrate
from bench.harness.store.cohort_info import CohortInfo
from bench.harness.store.folder import stored
from bench.utils.arrays import Floats, Ints
from bench.utils.cache import Cache
from bench.utils.serialise import read_json, to_json, typed

GROUND_TRUTH, INFO = "answers", "facts.json"
"""Their names on disk."""

type Columns = dict[str, NDArray[Any]]


def _columns(cohort: Cohort, rows: Ints, true_risk: Floats | None) -> Columns:
    examples = cohort.examples.take(rows)
    last = examples["stop"].to_numpy() - 1
    arrays = {
        "labels": cohort.labels()[rows],
        "patient_id": np.array(examples["patient_id"].to_pylist(), np.str_),
        "person": np.array(cohort.people().take(rows).to_pylist(), np.str_),
        "time": examples["time"].to_numpy(),
        "timeline": cohort.steps["timeline"].to_numpy()[last].astype(np.int64),
        "step": last,
    }
    for name in examples.column_names:
        if name.startswith(SUBGROUP):
            arrays[name] = np.array(examples[name].fill_null("unknown").to_pylist(), np.str_)
        elif name.startswith(SENSITIVITY):
            arrays[name] = examples[name].to_numpy()
    optional = {"weights": cohort.label_weights(), "true_risk": true_risk, "hours_to_event": _hours_to_event(cohort)}
    return arrays | {name: values[rows] for name, values in optional.items() if values is not None}


def _hours_to_event(cohort: Cohort) -> Floats | None:
    """From each example to the event of its visit, in a task that is scored every day."""
    import pyarrow.compute as pc

    visits, examples = cohort.visits, cohort.examples
    if not cohort.traits.daily or "event_time" not in visits.column_names:
        return None
    positive = visits.filter(pc.field("status") == "positive")
    events = positive["event_time"].take(pc.index_in(examples["visit_id"], positive["visit_id"]))
    return np.asarray((events.to_numpy() - examples["time"].to_numpy()) / np.timedelta64(1, "h"), np.float32)


def _save(folder: Path, split: str, columns: dict[str, Any]) -> None:
    np.savez_compressed(folder / f"{split}.npz", **columns)


def write_ground_truth(cohort: Cohort, info: CohortInfo, true_risk: Floats | None, folder: Path) -> None:
    (folder / INFO).write_text(to_json(info))
    for split in ("valid", "test"):
        _save(folder, split, _columns(cohort, cohort.rows(split), true_risk))
    if cohort.folds == 1:  # Table 1 describes the training examples too, and needs no id or time of theirs
        columns = _columns(cohort, cohort.rows("train"), None)
        columns["person"] = columns["patient_id"] = np.unique(columns["person"], return_inverse=True)[1]
        del columns["time"]
        _save(folder, "train", columns)


def read_cohort_info(results: Cache, key: str) -> CohortInfo:
    return typed(migrate.cohort_info(read_json(stored(results, GROUND_TRUTH, key) / INFO)), CohortInfo)


def read_columns(results: Cache, keys: Sequence[str], split: str) -> Columns:
    """The stored arrays of these folds, joined, with a column `fold`. They hold patient ids."""
    folds = []
    for fold, key in enumerate(keys):
        with np.load(stored(results, GROUND_TRUTH, key) / f"{split}.npz") as file:
            folds.append(migrate.ground_truth(dict(file)) | {"fold": np.full(len(file["step"]), fold)})
    if any("weights" in columns for columns in folds):  # a fold whose labels are all known may have none
        folds = [{"weights": np.ones(columns["labels"].shape, np.float32)} | columns for columns in folds]
    return {name: np.concatenate([columns[name] for columns in folds]) for name in folds[0]}


def read_ground_truth(results: Cache, keys: Sequence[str], split: str) -> GroundTruth:
    columns = read_columns(results, keys, split)

    def prefixed(prefix: str) -> Columns:
        return {name.removeprefix(prefix): array for name, array in columns.items() if name.startswith(prefix)}

    return GroundTruth(
        labels=columns["labels"],
        person=np.unique(columns["person"], return_inverse=True)[1],
        timeline=columns["timeline"] * len(keys) + columns["fold"],  # each fold numbers its own from 0
        step=columns["step"],
        fold=columns["fold"],
        weights=columns.get("weights"),
        subgroups=prefixed(SUBGROUP),
        subsets=prefixed(SENSITIVITY),
        true_risk=columns.get("true_risk"),
        hours_to_event=columns.get("hours_to_event"),
    )


def read_training(results: Cache, keys: Sequence[str]) -> GroundTruth | None:
    """The labels and subgroups of the training examples, or None if they were not kept."""
    kept = (stored(results, GROUND_TRUTH, keys[0]) / "train.npz").is_file()
    return read_ground_truth(results, keys, "train") if kept else None
