"""The true risks: written beside the hospital's files, and looked up for a cohort's examples."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from bench.core.cohort import Cohort
from bench.core.records import Source
from bench.records import SYNTHETIC_MARK
from bench.records.synthetic.arrays import DAY, digits, stamps, table
from bench.records.synthetic.conditions import ACUTE_RENAL_FAILURE, CONDITIONS, N2C2
from bench.records.synthetic.diseases import DISEASES
from bench.records.synthetic.formats import Files
from bench.records.synthetic.formats.n2c2 import record_names
from bench.records.synthetic.hospital import Hospital

MIDNIGHTS, VISITS = "truth/midnights.parquet", "truth/visits.parquet"
_RECOGNITION = ("phenotype", "phenotype-25", "n2c2", "n2c2-subset")


def _conditions_by_label() -> dict[str, tuple[str, ...]]:
    kinds = {condition.name: condition.kind for condition in CONDITIONS} | {ACUTE_RENAL_FAILURE: "acute"}
    types = {kind: tuple(name for name in kinds if kinds[name] == kind) for kind in kinds.values()}
    return {name: (name,) for name in kinds} | types


def files(hospital: Hospital, n2c2: bool) -> Files:
    admissions, visit = hospital.admissions, hospital.visit
    visits = {"visit_id": pa.array(record_names(hospital)) if n2c2 else digits(admissions.visit_id)}
    for label, names in (N2C2 if n2c2 else _conditions_by_label()).items():
        visits[label] = (1 - np.prod([1 - hospital.code_chance[name] for name in names], axis=0)).astype(np.float32)
    yield VISITS, table(visits)

    midnights = {"patient_id": digits(admissions.patient_id[visit]), "time": stamps(hospital.day_start + DAY)}
    for disease in DISEASES:
        risk = hospital.courses[disease.name].risk[visit, hospital.day]
        midnights[disease.name] = np.where(hospital.open_midnights(disease), risk, np.nan).astype(np.float32)
    yield MIDNIGHTS, table(midnights)


def _matched(file: Path, examples: pa.Table, keys: list[str], labels: list[str]) -> NDArray[np.float32] | None:
    if not file.is_file() or not set(labels) <= set(pq.read_schema(file).names):
        return None
    truth = pq.read_table(file, columns=keys + labels)
    wanted = examples.select(keys).cast(truth.select(keys).schema)
    found = wanted.append_column("row", pa.array(np.arange(len(wanted)))).join(truth, keys).sort_by("row")
    return np.column_stack([found[label].to_numpy() for label in labels]).astype(np.float32)


def look_up(source: Source, task_name: str, cohort: Cohort) -> NDArray[np.float32] | None:
    places = (place for file in source.files.values() for place in (file, *file.parents))
    folder = next((place for place in places if (place / SYNTHETIC_MARK).is_file()), None)
    if folder is None:
        return None
    labels, defined = list(cohort.label_names), np.ones(len(cohort.examples), dtype=bool)
    acquired = [disease.name for disease in DISEASES if disease.task == task_name]
    if task_name in _RECOGNITION:
        risk = _matched(folder / VISITS, cohort.examples, ["visit_id"], labels)
    elif task_name == "custom" or (acquired and cohort.traits.protocol == "strict"):
        risk = _matched(folder / MIDNIGHTS, cohort.examples, ["patient_id", "time"], acquired or labels)
        defined[cohort.rows("train")] = not acquired
    else:
        return None
    if risk is None or np.isnan(risk[defined]).any():
        return None
    risk[~defined] = np.nan
    return risk
