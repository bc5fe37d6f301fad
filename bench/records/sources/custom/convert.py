"""The notes, labels and patients tables as records. The small tables come first, so that their faults show at once."""

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.records.converted import table_file, write_findings
from bench.records.io import limits
from bench.records.io.dates import TimeColumn
from bench.records.io.table import RawTable, RowBatch
from bench.records.io.times import TimeReader
from bench.records.io.values import choices
from bench.records.sources import labels
from bench.records.sources.custom.columns import label_columns, open_tables
from bench.records.sources.custom.label_columns import LabelColumns
from bench.records.sources.custom.matching import count_unlabelled, refuse_respelled_ids
from bench.records.sources.custom.notes import write_notes
from bench.records.sources.custom.subgroups import write_subgroups
from bench.records.sources.custom.unused_times import unused_times
from bench.utils.cache import Cache
from bench.utils.database import connect

_VIEWS = {"notes": "notes", "labels": "examples", "patients": "subgroups"}


def convert(files: Mapping[str, Path], options: ReadOptions, folder: Path, cache: Cache) -> None:
    """Write `notes`, and `labels` and `subgroups` if their files are given, each with what was found in it."""
    tables = open_tables(files, options)
    columns = label_columns(tables["labels"], options) if "labels" in tables else None
    if (
        columns
        and columns.classes
        and files["labels"] == files.get("notes")
        and tables["labels"].name == tables["notes"].name
        and not columns.chosen
    ):
        columns = LabelColumns.of(tables["labels"].others, [], columns.classes)  # the other columns are the notes'
    names = columns.names if columns else []
    with connect(cache) as database:
        timed = [role for role in ("labels", "notes") if role in tables]
        times = TimeReader(options, [TimeColumn(tables[role], predicts=role == "labels") for role in timed])

        def unused(role: str, time: str) -> list[str]:
            [(count,)] = database.sql(f"SELECT count({time}) FROM {_VIEWS[role]}").fetchall()
            others = [name for name in tables[role].others if name not in names]
            return [] if count else unused_times(tables[role], others, times.dates)

        def unlabelled(view: str, counted: str) -> int:
            return count_unlabelled(database, view, counted) if names else 0

        if columns:
            file = table_file(folder, "labels")
            _write_labels(database, tables["labels"], columns, times, file)
            write_findings(file, unused_times=unused("labels", "time"))
        if "patients" in tables:
            file = table_file(folder, "subgroups")
            remarks = write_subgroups(tables["patients"], file)
            database.read_parquet(str(file)).create_view("subgroups")
            count = unlabelled("subgroups", "DISTINCT patient_id")
            write_findings(file, {"patients with subgroups and no label": count}, remarks)
        if "notes" not in tables:
            return
        file = table_file(folder, "notes")
        remarks = write_notes(tables["notes"], times, file, cache)
        database.read_parquet(str(file)).create_view("notes")
        candidates = unused("notes", "chart_time")
        write_findings(
            file, {labels.UNLABELLED_NOTES: unlabelled("notes", "*")}, [*times.remarks(), *remarks], candidates
        )

        for column in ("patient_id", "visit_id"):
            having = {_VIEWS[role]: table for role, table in tables.items() if column in table}
            places = {view: f"{table.name}, column '{table.title(column)}'" for view, table in having.items()}
            if places:
                refuse_respelled_ids(database, column, places)
        if names:
            _check_labels_have_notes(database, tables["labels"], tables["notes"], candidates)


def _splits(batch: RowBatch) -> pa.Array:
    splits = choices(batch, "split", labels.SPLIT_WORDS)
    if splits.null_count < len(splits):
        batch.refuse("split", splits.is_null(), "the split is missing", "Give every row a split, or none.")
    return splits


def _write_labels(
    database: DuckDBPyConnection, table: RawTable, columns: LabelColumns, times: TimeReader, path: Path
) -> None:
    batch = table.whole(["patient_id", "visit_id", "time", "split", *columns.names], limits.EXAMPLES)
    if not len(batch):
        raise UserError(f"{table.name} has a header and no rows.", "Give it a row for each example.")
    values = columns.values(batch)
    examples = labels.examples_of(batch, times).append_column("split", _splits(batch))
    database.register("examples", examples)
    keys = {name.removesuffix("_id"): table.title(name) for name in ("patient_id", "visit_id", "time") if name in table}
    labels.refuse_duplicates(database, keys)
    labels.refuse_patients_on_two_sides(database, table.title("split"))
    labels.write_labels(examples, values, path, columns.follow_up(batch, values))


def _check_labels_have_notes(database: DuckDBPyConnection, table: RawTable, notes: RawTable, times: list[str]) -> None:
    [(row, count)] = database.sql(
        "SELECT min(row), count(DISTINCT patient_id) FROM examples ANTI JOIN notes USING (patient_id)"
    ).fetchall()
    if count:
        more = f" Nor have {count - 1:,} more." if count > 1 else ""
        place = f"{table.name}, column '{table.title('patient_id')}', row {row}"
        raise UserError(
            f"{place}: the patient has no notes in {notes.name}.{more}",
            "Remove such rows or add their notes. Ids are text, so 007 is not 7, and A1 is not a1.",
        )
    [(timed_labels, timed_notes)] = database.sql(
        "SELECT (SELECT count(time) FROM examples), (SELECT count(chart_time) FROM notes)"
    ).fetchall()
    if timed_labels and not timed_notes:
        raise UserError(
            f"{table.name} has times and {notes.name} has none, so later notes cannot be withheld.",
            "Name the notes' times with --column notes.time=YOURS."
            + "".join(f" The column '{name}' seems to hold times." for name in times),
        )
