"""Narrows a cohort to what `predict` was asked for: some patients, what was known by a time, or the latest examples."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.utils.arrays import Ints

NOTHING_YET = "nothing to read by then"


def parse_time(given: str | date) -> datetime:
    """A date alone means the end of that day, as it does in a table of labels."""
    text = str(given).strip()
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UserError(f"--as-of {text} is not a time.", "Write it as 2024-03-01 or '2024-03-01 08:00'.") from None
    if moment.tzinfo:
        raise UserError("--as-of has a time zone.", "Give it with none, on the clock of the CSV's column `time`.")
    return datetime.combine(moment, time.max) if len(text) <= len("2024-03-01") else moment


def by_patient(examples: pa.Table) -> tuple[Ints, Ints]:
    """The examples' positions by patient and time, and where each patient's begin among those, and then their number.

    An example with no time is its patient's last, since it reads all that they have.
    """
    order = pc.sort_indices(examples, [(name, "ascending") for name in ("patient_id", "time", "stop")]).to_numpy()
    patient = examples["patient_id"].combine_chunks().dictionary_encode().indices.to_numpy()[order]
    return order.astype(np.int64), np.append(np.flatnonzero(np.diff(patient, prepend=-1)), len(order))


def last_of_each_patient(examples: pa.Table) -> Ints:
    order, bounds = by_patient(examples)
    return order[bounds[1:] - 1]


def of_patients(cohort: Cohort, ids: Sequence[str]) -> Cohort:
    """Only these patients. One who is in the data and has no example stays among the `visits`, with the reason."""
    wanted = pa.array([str(id).strip() for id in ids], pa.string())
    chosen = pc.field("patient_id").isin(wanted)
    examples, visits = cohort.examples.filter(chosen), cohort.visits.filter(chosen)
    found = {*examples["patient_id"].to_pylist(), *visits["patient_id"].to_pylist()}
    if unknown := [id for id in wanted.to_pylist() if id not in found]:
        raise UserError(
            f"--patient {unknown[0]} is not among the data's patients.",
            "Give the id as the data spells it: 007 is not 7. If the data has labels, only patients with one count.",
        )
    return replace(cohort, examples=examples, visits=visits)


def known_by(cohort: Cohort, as_of: datetime | None) -> Cohort:
    """The examples up to a time, or all. The `visits` are then the patients who are left with no example."""
    examples = cohort.examples.filter(pc.field("time") <= as_of) if as_of else cohort.examples
    visits = cohort.visits.filter(~pc.field("patient_id").isin(examples["patient_id"].combine_chunks()))
    columns = {
        "patient_id": visits["patient_id"],
        "status": pa.repeat("excluded", len(visits)),
        "reason": visits["reason"].cast(pa.string()).fill_null(NOTHING_YET),
    }
    return replace(cohort, examples=examples, visits=pa.table(columns))


def latest_only(cohort: Cohort) -> Cohort:
    return replace(cohort, examples=cohort.examples.take(last_of_each_patient(cohort.examples)))
