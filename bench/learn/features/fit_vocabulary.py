"""Learns a vocabulary: the terms that enough training patients share for none to point at one of them."""

from __future__ import annotations

import glob
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.core.cohort import MIN_PATIENTS, Cohort
from bench.core.examples import Ints, ranges
from bench.learn.features.examples import patient_numbers
from bench.learn.features.notes import scratch, step_notes
from bench.learn.features.ragged import RaggedArray
from bench.utils.cache import Cache
from bench.utils.database import connect

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyRelation

MAX_TERMS = 50_000


@dataclass(frozen=True)
class TrainingNotes:
    """The notes that training examples read, in order of id, and the patient of each."""

    ids: Ints
    patients: Ints

    @staticmethod
    def of(cohort: Cohort, positive_only: bool = False) -> TrainingNotes:
        rows = cohort.rows("train")
        if positive_only:
            rows = rows[cohort.labels()[rows].any(1)]
        start, stop = (cohort.examples[name].to_numpy()[rows] for name in ("start", "stop"))
        steps, first = np.unique(ranges(start, stop), return_index=True)
        patients = np.repeat(patient_numbers(cohort)[rows], stop - start)[first]
        notes = step_notes(cohort).take(steps)
        ids, first = np.unique(notes.values, return_index=True)
        return TrainingNotes(ids, patients[notes.owners[first]])

    def by_patient(self) -> RaggedArray:
        order = np.argsort(self.patients, kind="stable")
        return RaggedArray.of(self.ids[order], np.bincount(self.patients))

    def shared_terms(
        self, notes: Iterable[tuple[Ints, pa.Array]], kind: pa.DataType, cache: Cache, folder: Path
    ) -> pa.Array:
        """The vocabulary of these notes' lists of terms, which may have more distinct terms than memory holds."""
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

        schema = pa.schema({"term": kind, "patient": pa.int64()})
        with scratch(folder) as spool, connect(cache) as database:
            with (spool / "pairs").open("wb") as file, ParquetWriter(file, schema, write_statistics=False) as writer:
                for ids, terms in notes:
                    patients = self.patients[np.searchsorted(self.ids, ids)]
                    each = np.repeat(patients, terms.value_lengths().fill_null(0).to_numpy())
                    writer.write_table(pa.table([terms.flatten().cast(kind), each], schema=schema))
            pairs = database.read_parquet(glob.escape(str(spool / "pairs"))).filter("term IS NOT NULL").distinct()
            return pa.array(_commonest(pairs.aggregate("term, count(*) AS patients")), kind)


def shared_numbered(terms: pa.Array, patients: Iterable[RaggedArray], cache: Cache) -> list[str]:
    """The vocabulary of each training patient's list of places in `terms`."""
    import pyarrow as pa

    counts = np.zeros(len(terms), np.int32)
    for some in patients:
        for own in np.split(some.values.astype(np.intp), some.offsets[1:-1]):
            counts[own] += 1  # once, however often a place is repeated
    with connect(cache) as database:
        return _commonest(database.from_arrow(pa.table({"term": terms, "patients": counts})))


def _commonest(counts: DuckDBPyRelation) -> list[Any]:
    """The terms that `MIN_PATIENTS` have: at most `MAX_TERMS`, the commonest first."""
    rows = counts.filter(f"patients >= {MIN_PATIENTS}").order("patients DESC, term").limit(MAX_TERMS)
    return [term for term, _ in rows.fetchall()]
