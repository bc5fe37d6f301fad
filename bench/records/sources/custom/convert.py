"""The user's own tables as records. The small tables come first, so that their faults show at once."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from bench.core.errors import UserError
from bench.core.records import ReadOptions, arrow_schema
from bench.records.converted import table_file, write_findings
from bench.records.io import limits
from bench.records.io.dates import TimeColumn
from bench.records.io.table import RawTable, RowBatch
from bench.records.io.times import TimeReader
from bench.records.io.values import choices
from bench.records.sources import labels
from bench.records.sources.custom import INPUTS, STRUCTURED
from bench.records.sources.custom.columns import label_columns, open_tables
from bench.records.sources.custom.events import write_events
from bench.records.sources.custom.features import write_features
from bench.records.sources.custom.label_columns import LabelColumns
from bench.records.sources.custom.matching import count_unlabelled, refuse_respelled_ids
from bench.records.sources.custom.notes import write_notes
from bench.records.sources.custom.subgroups import write_subgroups
from bench.records.sources.custom.unused_times import unused_times
from bench.utils.cache import Cache
from bench.utils.database import connect

MANY_PATIENTS = 20
"""If a table has none of so many labelled patients, its ids are of another kind."""
_VIEWS = {"notes": "notes", "labels": "examples", "patients": "subgroups", "features": "features", "events": "events"}


def convert(files: Mapping[str, Path], options: ReadOptions, folder: Path, cache: Cache) -> None:
    """Write the table of each file, with what was found in it. Structured data alone gets an empty table of notes."""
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
        timed = [role for role in ("labels", *INPUTS) if role in tables]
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
        if not tables.keys() & INPUTS:
            return
        _write_structured(database, tables, times, folder, names)
        file, candidates = table_file(folder, "notes"), []
        if "notes" in tables:
            remarks = write_notes(tables["notes"], times, file, cache)
            database.read_parquet(str(file)).create_view("notes")
            candidates = unused("notes", "chart_time")
            write_findings(
                file, {labels.UNLABELLED_NOTES: unlabelled("notes", "*")}, [*times.remarks(), *remarks], candidates
            )
        else:
            pq.write_table(arrow_schema("notes").empty_table(), file)
            write_findings(file, remarks=times.remarks())

        for column in ("patient_id", "visit_id"):
            having = {_VIEWS[role]: table for role, table in tables.items() if column in table}
            places = {view: f"{table.name}, column '{table.title(column)}'" for view, table in having.items()}
            if places:
                refuse_respelled_ids(database, column, places)
        if names:
            _check_labels_have_inputs(database, tables)
        if names and "notes" in tables:
            _check_notes_have_times(database, tables["labels"], tables["notes"], candidates)


def _write_structured(
    database: DuckDBPyConnection, tables: Mapping[str, RawTable], times: TimeReader, folder: Path, names: list[str]
) -> None:
    """Write `features` and `events`. Their visits are read only if the labels, or else the notes, name visits."""
    by_visit = next(("visit_id" in tables[role] for role in ("labels", "notes") if role in tables), True)
    writers: dict[str, Callable[..., None]] = {
        "features": partial(write_features, labels=names),
        "events": write_events,
    }
    for role in STRUCTURED:
        if role in tables:
            writers[role](database, tables[role], times, table_file(folder, role), by_visit=by_visit)
            database.read_parquet(str(table_file(folder, role))).create_view(role)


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


def _check_labels_have_inputs(database: DuckDBPyConnection, tables: Mapping[str, RawTable]) -> None:
    """Beside structured data, some patients may well have nothing. The cohort then leaves them out, and counts them."""
    table, inputs = tables["labels"], [role for role in INPUTS if role in tables]
    present = " UNION ".join(f"SELECT patient_id FROM {role}" for role in inputs)
    [(row, count, everyone)] = database.sql(
        "SELECT min(row), count(DISTINCT patient_id), (SELECT count(DISTINCT patient_id) FROM examples)"
        f" FROM examples ANTI JOIN ({present}) USING (patient_id)"
    ).fetchall()
    if count and (inputs == ["notes"] or count == everyone):
        more = f" Nor have {count - 1:,} more." if count > 1 else ""
        lacking = " and no ".join(f"{role} in {tables[role].name}" for role in inputs)
        place = f"{table.name}, column '{table.title('patient_id')}', row {row}"
        raise UserError(
            f"{place}: the patient has no {lacking}.{more}",
            f"Remove such rows or add their {inputs[0]}. Ids are text, so 007 is not 7, and A1 is not a1.",
        )
    for role in inputs if everyone >= MANY_PATIENTS else ():
        [(rows,)] = database.sql(f"SELECT count(*) FROM {role}").fetchall()
        if rows and count_unlabelled(database, role) == rows:
            raise UserError(
                f"No patient of {table.name} has {role} in {tables[role].name}.",
                "Check that both use the same ids, or remove that table.",
            )


def _check_notes_have_times(database: DuckDBPyConnection, table: RawTable, notes: RawTable, times: list[str]) -> None:
    [(timed_labels, timed_notes)] = database.sql(
        "SELECT (SELECT count(time) FROM examples), (SELECT count(chart_time) FROM notes)"
    ).fetchall()
    if timed_labels and not timed_notes:
        raise UserError(
            f"{table.name} has times and {notes.name} has none, so later notes cannot be withheld.",
            "Name the notes' times with --column notes.time=YOURS."
            + "".join(f" The column '{name}' seems to hold times." for name in times),
        )
