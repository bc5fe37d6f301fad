"""How far the examples of a labelled cohort read. Data in which they could read past the outcome is refused."""

from dataclasses import dataclass

import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.core.errors import UserError
from bench.core.records import Records
from bench.core.task import TaskOptions

from .availability import known_at
from .events import own_tables

LONGEST_GAP = 24 * 365 * 100
_WHOLE_RECORD = "If every example is meant to read its patient's whole record, however late, add --whole-record."


@dataclass(frozen=True)
class Reach:
    """The ways in which a cohort departs from the rule that an example reads up to its time."""

    whole_record: bool
    """Examples read past their times, or have none while the notes do."""
    one_visit: bool
    """The notes have visits but no times, so the visits' order is unknown and an example reads only its own."""
    unread_notes: int
    """The notes that have no time, where the labels have."""
    by_time: bool = False
    """An example's visit does not limit what it reads."""


def _remedy(first: str, options: TaskOptions, otherwise: str) -> str:
    """`first`, and then the offer of --whole-record. `predict` has no such option, so it says `otherwise`."""
    return f"{first} {otherwise if options.trained_on else _WHOLE_RECORD}"


def _may_read_everything(options: TaskOptions) -> bool:
    """Release 0.2.0 had no --whole-record, so a run of it that is no forecast may have been trained that way."""
    trained = options.trained_on
    return options.whole_record or bool(trained and trained.is_format_1 and not trained.traits.forecast)


def _check_unused_times(records: Records, options: TaskOptions, table: str) -> None:
    """Refuse a table that was read without times, although one of its columns seems to hold them."""
    if not _may_read_everything(options) and (unused := records.unused_times(table)):
        remedy = f"Name it with --column {table}.time={unused[0]}."
        if table == "features" and not options.trained_on:
            remedy += " If the values were all known at baseline, remove the column."
        raise UserError(
            f"The {table} were read without times, although their column '{unused[0]}' seems to hold them.",
            _remedy(remedy, options, "Otherwise remove the column."),
        )


def _has_times(records: Records, table: str) -> bool:
    with records.connect(table) as database:
        return bool(database.sql(f"FROM {table} WHERE time NOTNULL LIMIT 1").fetchall())


def _check_label_times(records: Records, options: TaskOptions, times: pa.ChunkedArray, table: str) -> None:
    """Refuse labels with no time, for a table of inputs that has times."""
    untimed, file = times.null_count, records.origins.get("labels", "the labels")
    if not untimed or (untimed == len(times) and _may_read_everything(options)):
        return
    if untimed < len(times):
        cause, remedy = f"{untimed:,} of the {len(times):,} rows of {file} have none", "Give every label its time."
    elif unused := records.unused_times("labels"):
        cause = f"{file} was read without any"
        remedy = f"If '{unused[0]}' holds them, add --column labels.time={unused[0]}."
    else:
        cause, remedy = f"no row of {file} has one", "Add the column 'time': when each prediction is made."
    raise UserError(
        f"The {table} have times, and {cause}. A label with no time would read {table} written after the outcome.",
        _remedy(remedy, options, f"Or give the {table} without labels."),
    )


def _check_gap(gap: float, times: pa.ChunkedArray) -> None:
    if not 0 <= gap <= LONGEST_GAP:
        raise UserError(f"--gap {gap:g} is out of range.", f"Give a number of hours from 0 to {LONGEST_GAP:,}.")
    if gap and times.null_count:
        raise UserError(
            "--gap counts back from each label's time, and some labels have none.",
            "Give every row of the labels a time, or leave --gap out.",
        )


def reach_of(
    database: DuckDBPyConnection, records: Records, options: TaskOptions, times: pa.ChunkedArray, own_visit: bool
) -> Reach:
    """Check the view `notes` against the labels' `times`. `own_visit` is that of `labelled_cohort`."""
    structured = own_tables(records, options)
    for table in ("notes", *structured):
        _check_unused_times(records, options, table)
    _check_gap(options.gap, times)
    counts = f"SELECT count(*), count({known_at('chart_time')}), count(visit_id) FROM notes"
    [(notes, timed, of_a_visit)] = database.sql(counts).fetchall()
    if own_visit or options.whole_record:
        return Reach(options.whole_record, one_visit=False, unread_notes=0)
    if timed:
        _check_label_times(records, options, times, "notes")
    for table in structured if times.null_count else ():
        if _has_times(records, table):
            _check_label_times(records, options, times, table)
    one_visit = of_a_visit and not timed and not ignores_visits(records, options)
    return Reach(bool(timed and times.null_count), bool(one_visit), (notes - timed) * (times.null_count < len(times)))


def ignores_visits(records: Records, options: TaskOptions) -> bool:
    """Release 0.2.0 read no visit_id in a user's tables, so its models must not be given steps by visit."""
    return bool(options.trained_on and options.trained_on.is_format_1 and records.source.kind == "tables")
