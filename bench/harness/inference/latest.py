"""Reduces a cohort to one example for each patient: the latest, or the latest as of a time."""

from dataclasses import replace
from datetime import date, datetime, time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.cohort import Cohort
from bench.core.errors import UserError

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


def last_of_each_patient(examples: pa.Table) -> np.ndarray:
    """Their positions. An example with no time is the last, since it reads all that its patient has."""
    order = pc.sort_indices(examples, [(name, "ascending") for name in ("patient_id", "time", "stop")]).to_numpy()
    patient = examples["patient_id"].combine_chunks().dictionary_encode().indices.to_numpy()[order]
    return np.asarray(order[np.diff(patient, append=-1) != 0], np.int64)


def latest(cohort: Cohort, as_of: datetime | None) -> Cohort:
    """Its `visits` are then the patients who are left with no example."""
    examples = cohort.examples.filter(pc.field("time") <= as_of) if as_of else cohort.examples
    examples = examples.take(last_of_each_patient(examples))
    visits = cohort.visits.filter(~pc.field("patient_id").isin(examples["patient_id"].combine_chunks()))
    columns = {
        "patient_id": visits["patient_id"],
        "status": pa.repeat("excluded", len(visits)),
        "reason": visits["reason"].cast(pa.string()).fill_null(NOTHING_YET),
    }
    return replace(cohort, examples=examples, visits=pa.table(columns))
