"""Labelled rows from the user's files, and the faults that only show across rows.

The checks read the view `examples`: file, row, patient_id, visit_id, time and split.
"""

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.core.errors import UserError
from bench.records.converted import writing
from bench.records.io.table import RowBatch
from bench.records.io.times import TimeReader
from bench.records.io.values import ids

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev", "tuning"), "valid"),
    **dict.fromkeys(("test", "testing", "heldout", "holdout"), "test"),
}
BASELINE_EVENTS = "Events with no time are baseline: every example reads them."
UNLABELLED_NOTES = "notes of patients who have no label"


def examples_of(batch: RowBatch, times: TimeReader) -> pa.Table:
    """file, row, patient_id, visit_id and time of each row."""
    return pa.table(
        {
            "file": pa.repeat(pa.scalar(batch.table.name, pa.dictionary(pa.int32(), pa.string())), len(batch)),
            "row": batch.rows,
            "patient_id": ids(batch, "patient_id"),
            "visit_id": ids(batch, "visit_id", required=False),
            "time": times.prediction_times(batch),
        }
    )


def _first_clash(database: DuckDBPyConnection, group: str, clash: str) -> tuple[str, int, str] | None:
    """The file and row of the first example that clashes with the first of its group, and where that one is."""
    found = database.sql(
        f"""SELECT file, row, first(file) OVER earlier AS first_file, first(row) OVER earlier AS first_row
        FROM examples WINDOW earlier AS (PARTITION BY {group} ORDER BY file, row)
        QUALIFY {clash} ORDER BY file, row LIMIT 1"""
    ).fetchall()
    for file, row, first_file, first_row in found:
        return file, row, f"row {first_row}" + ("" if file == first_file else f" of {first_file}")
    return None


def refuse_duplicates(database: DuckDBPyConnection, columns: Mapping[str, str]) -> None:
    """`columns` has the title of each column that tells examples apart, by what it holds."""
    if clash := _first_clash(database, "patient_id, visit_id, time", "row_number() OVER earlier > 1"):
        file, row, first = clash
        names = " and ".join(f"'{name}'" for name in columns.values())
        same = " and ".join(columns)
        raise UserError(
            f"{file}, column {names}, row {row}: the example is a duplicate, with the same {same} as {first}.",
            "Keep one row for each patient, or give each of their rows its own time or visit_id.",
        )


def refuse_patients_on_two_sides(database: DuckDBPyConnection, column: str) -> None:
    if clash := _first_clash(database, "patient_id", "split <> first(split) OVER earlier"):
        file, row, first = clash
        raise UserError(
            f"{file}, column '{column}', row {row}: the same patient is in another split in {first}.",
            "Keep all rows of a patient in one split, or leave the splits out and they are drawn by patient.",
        )


def write_labels(
    examples: pa.Table, columns: Mapping[str, pa.Array], path: Path, days: Mapping[str, pa.Array] = {}
) -> None:
    """The `labels` table of the records, label after label. `days` has the follow-up of the censored ones."""
    shared = {name: examples[name] for name in ("patient_id", "visit_id", "time", "split")}
    with writing(path, "labels") as write:
        for name, values in columns.items():
            follow_up = days.get(name, pa.nulls(len(examples), pa.float64()))
            write(**shared, label=pa.repeat(name, len(examples)), value=values, days=follow_up)
