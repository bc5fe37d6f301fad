"""What outlasts a cohort in the store: its description, and the labels that only the scorer reads."""

from dataclasses import asdict, dataclass
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.core.cohort import SENSITIVITY, SPLITS, SUBGROUP, Cohort
from bench.core.errors import UserError
from bench.core.examples import Floats, Ints
from bench.core.records import Source
from bench.core.results import Count, GroundTruth
from bench.utils.cache import Cache, digest, read_json, to_json

if TYPE_CHECKING:
    import pyarrow as pa

STEPS_AT_ONCE = 4096


@dataclass(frozen=True)
class CohortInfo:
    head: dict[str, Any]
    """The fields of a board's head that come from the cohort."""
    traits: dict[str, Any]
    has_text: bool
    window: float
    """The training examples' median window."""
    longest: int
    """The most steps that an example reads."""
    daily: bool
    """Whether a step is a calendar day's snapshot."""
    fingerprint: str
    """Equal for cohorts with equal steps, examples and notes, whichever release built them."""


def check_trainable(cohort: Cohort, task: str) -> None:
    if cohort.missing:
        missing = ", ".join(cohort.missing)
        raise UserError(f"The labels of '{task}' need {missing}, which --data lacks.", "Add it, and run again.")
    labels, place = cohort.labels(), f" in {cohort.labels_file}" if cohort.labels_file else ""
    remedy = f"Give more patients or another split; `cohort --task {task}` shows what each rule left out."
    for split in SPLITS:
        rows = labels[cohort.rows(split)]
        if not len(rows):
            raise UserError(f"The {split} split of '{task}' has no examples{place}.", remedy)
        constant = [name for name, column in zip(cohort.label_names, rows.T, strict=True) if np.ptp(column) == 0]
        if len(constant) == len(cohort.label_names):  # else the constant labels leave the averages, and are named
            names = ", ".join(f"'{name}'" for name in constant)
            raise UserError(f"Every row of the {split} split has the same class in the column {names}{place}.", remedy)


def _count(visits: "pa.Table") -> Count:
    return Count(len(visits), len(visits["patient_id"].unique()))


def fingerprint(cohort: Cohort, cache: Cache) -> str:
    import pyarrow as pa
    import pyarrow.compute as pc

    read = sha256()
    for part in cohort.steps.select(["notes" if cohort.notes else "observations"]).to_batches(STEPS_AT_ONCE):
        for step in pc.binary_join(part[0].cast(pa.list_(pa.string())), " ").to_pylist():
            read.update(f"{step}\n".encode())
    examples = cohort.examples.select(["start", "stop", "window", "patient_id", "split"]).to_pydict()
    labels = cohort.label_names, cohort.labels().tolist()
    notes = cohort.notes and cache.content(cohort.notes)
    return digest(examples, labels, cohort.steps["hours"].to_pylist(), read.hexdigest(), notes)


def _facts(cohort: Cohort, cache: Cache) -> CohortInfo:
    import pyarrow.compute as pc

    visits, examples = cohort.visits, cohort.examples
    excluded = pc.field("status") == "excluded"
    flow = {rule: _count(visits.filter(excluded & (pc.field("reason") == rule))) for rule in cohort.flow}
    head = {
        "protocol": cohort.traits.protocol,
        "label_names": cohort.label_names,
        "forecast": cohort.traits.forecast,
        "flow": {rule: asdict(count) for rule, count in flow.items()},
        "included": asdict(_count(visits.filter(~excluded))),
        "remarks": cohort.remarks,
    }
    start, stop, windows = (examples[column].to_numpy() for column in ("start", "stop", "window"))
    return CohortInfo(
        head=head,
        traits=asdict(cohort.traits),
        has_text=cohort.notes is not None,
        window=float(np.median(windows[cohort.rows("train")] if len(cohort.rows("train")) else windows)),
        longest=int((stop - start).max()),
        daily=cohort.traits.daily,
        fingerprint=fingerprint(cohort, cache),
    )


def _answers(cohort: Cohort, rows: Ints, true_risk: Floats | None) -> dict[str, Any]:
    examples = cohort.examples.take(rows)
    last = examples["stop"].to_numpy() - 1
    arrays = {
        "labels": cohort.labels()[rows],
        "patient_id": np.array(examples["patient_id"].to_pylist(), np.str_),
        "time": examples["time"].to_numpy(),
        "timeline": cohort.steps["timeline"].to_numpy()[last].astype(np.int64),
        "step": last,
    }
    for name in examples.column_names:
        if name.startswith(SUBGROUP):
            arrays[name] = np.array(examples[name].fill_null("unknown").to_pylist(), np.str_)
        elif name.startswith(SENSITIVITY):
            arrays[name] = examples[name].to_numpy()
    return arrays if true_risk is None else arrays | {"true_risk": true_risk[rows]}


def write_ground_truth(cohort: Cohort, task: str, source: Source, cache: Cache, folder: Path) -> None:
    true_risk = import_module("bench.records.synthetic").true_risk(source, task, cohort) if source.synthetic else None
    (folder / "facts.json").write_text(to_json(_facts(cohort, cache)))
    for split in ("valid", "test"):
        np.savez_compressed(folder / f"{split}.npz", **_answers(cohort, cohort.rows(split), true_risk))


def read_cohort_info(results: Cache, key: str) -> CohortInfo:
    return CohortInfo(**read_json(results.path("answers", key) / "facts.json"))


def read_columns(results: Cache, key: str, split: str) -> dict[str, Any]:
    with np.load(results.path("answers", key) / f"{split}.npz") as file:
        return dict(file)


def read_ground_truth(results: Cache, key: str, split: str) -> GroundTruth:
    arrays = read_columns(results, key, split)

    def prefixed(prefix: str) -> dict[str, Any]:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    return GroundTruth(
        labels=arrays["labels"],
        patient=np.unique(arrays["patient_id"], return_inverse=True)[1],
        timeline=arrays["timeline"],
        step=arrays["step"],
        subgroups=prefixed(SUBGROUP),
        sensitivity=prefixed(SENSITIVITY),
        true_risk=arrays.get("true_risk"),
    )
