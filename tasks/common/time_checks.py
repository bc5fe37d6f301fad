"""Refuses data in which an example could read notes from after its label's time."""

import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.core.errors import UserError
from bench.core.records import Records
from bench.core.task import TaskOptions

from .availability import known_at

LONGEST_GAP = 24 * 365 * 100
_WHOLE_RECORD = "If every example is meant to read all of its patient's notes, however late, add --whole-record."


def _remedy(first: str, options: TaskOptions, otherwise: str) -> str:
    """`predict` takes --whole-record from the stored run, so there it is no remedy."""
    return f"{first} {otherwise if options.trained_on else _WHOLE_RECORD}"


def may_read_everything(options: TaskOptions) -> bool:
    """Release 0.2.0 had no --whole-record, so a run of it that is no forecast may have been trained that way."""
    trained = options.trained_on
    return options.whole_record or bool(trained and trained.categories is None and not trained.traits.forecast)


def check_note_times(records: Records, options: TaskOptions) -> None:
    """Refuse notes that were read without times, although one of their columns seems to hold them."""
    if not may_read_everything(options) and (unused := records.unused_times("notes")):
        raise UserError(
            f"The notes were read without times, although their column '{unused[0]}' seems to hold them.",
            _remedy(f"Name it with --column notes.time={unused[0]}.", options, "Otherwise remove the column."),
        )


def count_notes(database: DuckDBPyConnection) -> tuple[int, int]:
    """How many of the view `notes` have a time, and how many have none."""
    [(timed, total)] = database.sql(f"SELECT count({known_at('chart_time')}), count(*) FROM notes").fetchall()
    return timed, total - timed


def check_label_times(records: Records, options: TaskOptions, times: pa.ChunkedArray) -> None:
    """Refuse labels with no time, for notes that have times."""
    untimed, file = times.null_count, records.origins.get("labels", "the labels")
    if not untimed or options.whole_record or (untimed == len(times) and may_read_everything(options)):
        return
    if untimed < len(times):
        cause, remedy = f"{untimed:,} of the {len(times):,} rows of {file} have none", "Give every label its time."
    elif unused := records.unused_times("labels"):
        cause = f"{file} was read without any"
        remedy = f"If '{unused[0]}' holds them, add --column labels.time={unused[0]}."
    else:
        cause, remedy = f"no row of {file} has one", "Add the column 'time': when each prediction is made."
    raise UserError(
        f"The notes have times, and {cause}. A label with no time would read notes written after the outcome.",
        _remedy(remedy, options, "Or give the notes without labels."),
    )


def check_gap(gap: float, times: pa.ChunkedArray) -> None:
    if not 0 <= gap <= LONGEST_GAP:
        raise UserError(f"--gap {gap:g} is out of range.", f"Give a number of hours from 0 to {LONGEST_GAP:,}.")
    if gap and times.null_count:
        raise UserError(
            "--gap counts back from each label's time, and some labels have none.",
            "Give every row of the labels a time, or leave --gap out.",
        )
