"""The notes, labels and patients tables as records. The small tables come first, so that their faults show at once."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.core.errors import UserError, unknown_name
from bench.core.records import ReadOptions, connect
from bench.records.own import labels
from bench.records.own.notes import write_notes
from bench.records.own.subgroups import write_subgroups
from bench.records.saved import limits
from bench.records.saved.cells import choices, yes_or_no
from bench.records.saved.header import Wanted
from bench.records.saved.table import Cells, Table, open_table
from bench.records.saved.times import Calendar
from bench.utils.cache import Cache
from bench.utils.names import normalise_name

COLUMNS = {
    "notes": (("patient_id", "text"), ("time", "category")),
    "labels": (("patient_id",), ("time", "split")),
    "patients": (("patient_id",), ()),
}
"""The required and the optional columns of each table."""

log = logging.getLogger(__name__)


def convert(files: Mapping[str, Path], options: ReadOptions, folder: Path, cache: Cache) -> None:
    _check_our_names(options)
    tables = {role: open_table(file, Wanted(*COLUMNS[role], options, role)) for role, file in files.items()}
    _check_their_names(tables, options)
    with connect(cache) as database:
        calendar = Calendar(database, options, [table for role, table in tables.items() if role != "patients"])
        if "labels" in tables:
            _write_labels(tables["labels"], calendar, folder / "labels.parquet")
        if "patients" in tables:
            write_subgroups(tables["patients"], folder / "subgroups.parquet")
        write_notes(tables["notes"], calendar, folder / "notes.parquet")
        if "labels" in tables:
            database.read_parquet(str(folder / "notes.parquet")).create_view("notes")
            _check_labels_have_notes(database, tables["labels"], tables["notes"])
    if "time" not in tables["notes"]:
        for name in _like_times(tables["notes"]):
            log.warning("The notes are read with no times. If '%s' holds them, add --column time=%s.", name, name)


def _like_times(table: Table) -> list[str]:
    return [name for name in table.others if re.search("date|time", name.lower())]


def _check_our_names(options: ReadOptions) -> None:
    known = {"labels"}
    for role, (required, optional) in COLUMNS.items():
        known |= {name for ours in (*required, *optional) for name in (ours, f"{role}.{ours}")}
    for ours in options.columns:
        if ours not in known:
            raise unknown_name("column for the left side of --column OURS=YOURS", ours, known)


def _check_their_names(tables: Mapping[str, Table], options: ReadOptions) -> None:
    """A misspelt name of an optional column must not pass for its absence."""
    for ours, theirs in options.columns.items():
        role, _, column = ours.rpartition(".")
        roles = [name for name in tables if role in ("", name) and any(column in part for part in COLUMNS[name])]
        if roles and not any(
            column in tables[name] and normalise_name(tables[name].title(column)) == normalise_name(theirs)
            for name in roles
        ):
            files = " or ".join(tables[name].name for name in roles)
            raise UserError(f"No column of {files} is named '{theirs}'.", f"Check --column {ours}={theirs}.")


def _label_names(table: Table, options: ReadOptions) -> list[str]:
    if "labels" not in options.columns:
        if not table.others:
            raise UserError(f"{table.name} has no label.", "Add a column of 1 and 0, named after what it labels.")
        return list(table.others)
    by_fold = {normalise_name(name): name for name in table.others}
    chosen = [name.strip() for name in options.columns["labels"].split(",")]
    for name in chosen:
        if normalise_name(name) not in by_fold:
            raise unknown_name(f"label column in {table.name}", name, table.others)
    return list(dict.fromkeys(by_fold[normalise_name(name)] for name in chosen))


def _splits(cells: Cells) -> pa.Array:
    splits = choices(cells, "split", labels.SPLIT_WORDS)
    if splits.null_count < len(splits):
        cells.refuse("split", splits.is_null(), "the split is missing", "Give every row a split, or none.")
    return splits


def _write_labels(table: Table, calendar: Calendar, path: Path) -> None:
    names = _label_names(table, calendar.options)
    cells = table.whole(["patient_id", "time", "split", *names], limits.EXAMPLES)
    if not len(cells):
        raise UserError(f"{table.name} has a header and no rows.", "Give it a row for each example.")
    remedy = (
        "Mend it or remove the row. If the column is no label, choose the labels with --column labels=A,B,"
        " or say what it is, as in --column labels.time=YOURS."
    )
    answers = {name: yes_or_no(cells, name, remedy) for name in names}
    examples = labels.examples_of(cells, calendar).append_column("split", _splits(cells))
    calendar.database.register("examples", examples)
    labels.refuse_duplicates(calendar.database, [table.title(name) for name in ("patient_id", "time") if name in table])
    labels.refuse_patients_on_two_sides(calendar.database, table.title("split"))
    labels.write_labels(examples, answers, path)
    _warn_of_untimed(table, examples, names)


def _warn_of_untimed(table: Table, examples: pa.Table, names: list[str]) -> None:
    """A label with no time reads all of its patient's notes, which may be an oversight."""
    untimed = examples["row"].filter(examples["time"].is_null())
    if "time" not in table:
        for name in (name for name in _like_times(table) if name not in names):
            message = "Each label reads all of its patient's notes. To stop at '%s', add --column labels.time=%s."
            log.warning(message, name, name)
    elif 0 < len(untimed) < len(examples):
        place = f"{table.name}, column '{table.title('time')}',"
        rows = f"{len(untimed):,} of {len(examples):,} rows, first in row {untimed[0]}"
        log.warning("%s is empty in %s. Those read all of their patient's notes, however late.", place, rows)


def _check_labels_have_notes(database: DuckDBPyConnection, table: Table, notes: Table) -> None:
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
            "Name the notes' times with --column notes.time=YOURS, or remove the labels' times to use every note.",
        )
