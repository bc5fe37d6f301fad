"""MEDS label files and the dataset's splits, as the `labels` table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection
from meds import schema as meds

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.records.io import limits
from bench.records.io.header import ColumnSpec
from bench.records.io.reader import open_table, read_table
from bench.records.io.table import RawTable
from bench.records.io.times import TimeReader
from bench.records.io.values import yes_or_no
from bench.records.sources import labels
from bench.records.sources.meds.files import LABEL, PREDICTION_TIME, SUBJECT, label_files

SPLITS = {meds.train_split: "train", meds.tuning_split: "valid", meds.held_out_split: "test"}
_NAMES = ReadOptions({"patient_id": SUBJECT, "time": PREDICTION_TIME})


def open_labels(place: Path) -> list[RawTable]:
    """The files of one label."""
    files = label_files(place)
    tables = [open_table(file, ColumnSpec(("patient_id", "time"), (LABEL,), _NAMES)) for file in files]
    if len(files) > 1:
        tables = [replace(one, name=f"{file.parent.name}/{file.name}") for one, file in zip(tables, files, strict=True)]
    return tables


def _examples(database: DuckDBPyConnection, tables: Sequence[RawTable], times: TimeReader) -> pa.Table:
    parts, count = [], 0
    for table in tables:
        if LABEL not in table:
            raise UserError(f"{table.name} has no column '{LABEL}'.", "Give yes/no labels: no other kind is predicted.")
        batch, remedy = table.whole(["patient_id", "time", LABEL], limits.EXAMPLES), "Fill it in, or remove the row."
        batch.refuse("time", batch.stored("time").is_null(), "the time is missing", remedy)
        values = yes_or_no(batch, LABEL, "label", remedy)
        parts.append(labels.examples_of(batch, times).append_column("value", values))
        if (count := count + len(batch)) > limits.EXAMPLES:
            raise limits.too_large(table.name, limits.EXAMPLES, "labelled rows", "Label a sample of the subjects.")
    examples = pa.concat_tables(parts)
    database.register("examples", examples)
    labels.refuse_duplicates(database, {"patient": tables[0].title("patient_id"), "time": PREDICTION_TIME})
    return examples.sort_by([("patient_id", "ascending"), ("time", "ascending")])


def _splits(database: DuckDBPyConnection, file: Path | None, patients: pa.ChunkedArray) -> pa.Array:
    """A subject has no split if it is not listed, or is in one that MEDS does not define."""
    if file is None:
        return pa.nulls(len(patients), pa.string())
    batch = read_table(file, {"patient_id": "id", "split": "category"}, options=_NAMES)
    listed, names = batch["patient_id"], pc.utf8_lower(batch["split"])
    rows = {"file": pa.repeat(file.name, len(batch)), "row": batch.rows, "patient_id": listed, "split": names}
    database.register("examples", pa.table(rows))
    labels.refuse_patients_on_two_sides(database, "split")
    ours = pa.array(list(SPLITS.values())).take(pc.index_in(names, pa.array(list(SPLITS))))
    return ours.take(pc.index_in(patients, listed))


def write_labels(
    database: DuckDBPyConnection,
    sets: Mapping[str, Sequence[RawTable]],
    splits: Path | None,
    times: TimeReader,
    path: Path,
) -> pa.Array:
    """Write the labels, of which `sets` has the files by name, and return the labelled subjects."""
    tables = {name: _examples(database, files, times) for name, files in sets.items()}
    if empty := [name for name, table in tables.items() if not len(table)]:
        raise UserError(f"The MEDS labels {', '.join(empty)} have no rows.", "Give them a row for each example.")
    first, *others = (table.select(["patient_id", "visit_id", "time"]) for table in tables.values())
    if not all(first.equals(other) for other in others):
        raise UserError(
            f"The MEDS labels {', '.join(tables)} are not for the same subjects and times.",
            "Choose one by giving its file or folder with another --data.",
        )
    examples = first.append_column("split", _splits(database, splits, first["patient_id"]))
    labels.write_labels(examples, {name: table["value"] for name, table in tables.items()}, path)
    return first["patient_id"].unique()
