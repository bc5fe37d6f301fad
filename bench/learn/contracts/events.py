"""The made-up cohort's structured data."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import parquet

from bench.core.events import FILE, Events
from bench.learn.features.reuse import array_key
from bench.utils.arrays import Ints
from bench.utils.cache import Cache
from bench.utils.serialise import digest

MEASUREMENTS = ("lactate", "bilirubin", "troponin", "ferritin", "albumin", "urea")
"""The measurement that may give each label away, in the labels' order."""
DRUGS = ("drug//aspirin", "drug//heparin", "drug//insulin")
RAISED_BY = 4
"""Standard deviations."""


def planted_events(
    patient: Ints, known: NDArray[np.datetime64], raised: NDArray[np.float64], seed: int, cache: Cache
) -> Events:
    """At each step, a drug and a measurement for each label, which is high where `raised` [steps, labels] is 1.

    One patient in ten, of those with no high value, has no events.
    """
    random, (steps, labels) = np.random.default_rng([seed, 1]), raised.shape
    numbers = np.column_stack([random.normal(RAISED_BY * raised), np.full(steps, np.nan)])
    codes = np.column_stack([np.tile(MEASUREMENTS[:labels], (steps, 1)), random.choice(DRUGS, steps)])
    step = np.repeat(np.arange(steps), labels + 1)
    columns = {
        "patient_id": patient[step].astype(str),
        "visit_id": pa.nulls(len(step), pa.string()),
        "code": codes.ravel(),
        "known": known[step],
        "number": pa.array(numbers.ravel(), from_pandas=True),
    }
    recorded = (patient % 10 > 0) | np.isin(patient, patient[raised.any(1)])
    table = pa.table(columns).filter(recorded[step])
    table = table.sort_by([(name, "ascending") for name in ("patient_id", "code", "known")])
    key = digest(array_key(patient, known, numbers, codes))

    def file() -> Path:
        return cache.build("planted-events", key, lambda folder: parquet.write_table(table, folder / FILE)) / FILE

    return Events(("events",), "", key, file)
