"""The cohort of a source that has notes and labels: each labelled row reads its patient's notes up to its time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from bench.core.cohort import LABEL, Cohort, names_after
from bench.core.records import Records
from bench.core.splits import AllTest, HoldOut, Split
from bench.core.task import TaskOptions
from bench.core.traits import Traits
from bench.utils.columns import with_column, with_columns

from .assembly import Draft, assemble
from .labels import DAYS, at_horizon, check_known, checked_labels, classes_of, weighted
from .people import people_of
from .rows import completed, eligible, excluding, flow_of, visits_of, with_split
from .source_labels import labels_for, source_labels
from .time_checks import check_gap, check_label_times, check_note_times, count_notes
from .timelines import every_step, last_steps, make_steps

__all__ = ["LABEL", "labelled_cohort", "source_labels"]

NO_NOTES = "no notes to read"


def labelled_cohort(
    records: Records,
    options: TaskOptions,
    labels: pa.Table | None = None,
    *,
    shares: Mapping[str, float] | None = None,
    notes: Path | None = None,
    traits: Traits | None = None,
    reasons: Sequence[str] = (),
    remarks: Sequence[str] = (),
    tables: Sequence[str] = (),
    own_visit: bool = False,
) -> Cohort:
    """Build a cohort from a table of labels. A row reads its patient's notes up to its time, and not past its visit.

    Args:
        records: The source.
        options: What the user asked for.
        labels: A row for each visit; by default `source_labels(records)`. Its columns are patient_id and, for each
            label, `label:NAME` with 0, 1 or null for unknown. Optional columns are time (needed where notes have
            times), visit_id, split, reason (a row with one is excluded), label_time (when the labels were known),
            `days:NAME` (to the event or the last follow-up), `subgroup:NAME` and `sensitivity:NAME`.
        shares: The task's own hold-out, as in `{"train": 4, "test": 1}`, used if the rows and the user give no split.
            Without `valid`, an eighth of the training people validate.
        notes: A Parquet file that replaces the source's notes, and has their columns.
        traits: Without them, the task is a forecast if a horizon is stated or no example reads a note of its own day.
        reasons: The order of the rows' reasons in the flow.
        remarks: Sentences for the leaderboard.
        tables: The source's other tables that the labels came from, so that their reader's counts are shown.
        own_visit: Each row is a visit whose own notes are its input, so a row needs no time.

    Returns:
        The cohort of the fold `options.fold`. If there are no labels at all, it has a test example at every step.
    """
    notes = notes or records.parquet("notes")
    with records.connect() as database:
        database.read_parquet(str(notes), hive_partitioning=False).create_view("notes")
        check_note_times(records, options)
        if labels is None and "labels" not in records.tables:
            return _unlabelled(database, records, options, notes)
        rows = at_horizon(
            checked_labels(completed(labels_for(records, options) if labels is None else labels)), options
        )
        check_known(rows, options)
        times = eligible(rows)["time"]
        timed_notes, untimed_notes = count_notes(database)
        check_gap(options.gap, times)
        if timed_notes and not own_visit:
            check_label_times(records, options, times)
        reads_all = options.whole_record or bool(timed_notes and times.null_count and not own_visit)

        # The split is drawn before any note is withheld, so that runs with and without a gap test the same people.
        rows = with_column(rows, "person", people_of(records, notes, rows["patient_id"]))
        rows, split = with_split(rows, options.splitter.preferring(HoldOut(shares) if shares else None))
        make_steps(database, records.source, options, rows["time"])
        reach = last_steps(database, rows, options)
        rows = with_columns(rows, {name: reach[name] for name in reach.column_names})
        rows = weighted(excluding(rows, rows["place"].is_null(), NO_NOTES), options.horizon)

        forecast = bool(options.horizon or pc.all(eligible(rows)["earlier_day"]).as_py()) and not reads_all
        traits = traits or Traits(options.protocol, forecast=forecast)
        unread = untimed_notes if times.null_count < len(times) and not (reads_all or own_visit) else 0
        draft = replace(
            _draft(rows, split, options, notes, reasons),
            tables=dict.fromkeys(("notes", "subgroups", *(["labels"] if labels is None else []), *tables)),
            traits=replace(traits, horizon=options.horizon, classes=classes_of(rows)),
            remarks=(*remarks, *_remarks(rows, options, reads_all)),
            row_counts={"notes with no time, which no label with a time reads": unread} if unread else {},
            labels_file=records.origins.get("labels", "") if labels is None else "",
        )
        return assemble(database, records, options, draft)


def _unlabelled(database: DuckDBPyConnection, records: Records, options: TaskOptions, notes: Path) -> Cohort:
    make_steps(database, records.source, options, pa.chunked_array([], pa.timestamp("us")))
    rows = completed(every_step(database))
    rows, split = with_split(excluding(rows, rows["place"].is_null(), NO_NOTES), AllTest())
    draft = replace(_draft(rows, split, options, notes), missing=[records.missing.get("labels", "labels")])
    return assemble(database, records, options, draft)


def _draft(rows: pa.Table, split: Split, options: TaskOptions, notes: Path, reasons: Sequence[str] = ()) -> Draft:
    """A patient has one timeline. A trained model keeps its window and, if it is daily, its limit of steps."""
    examples, trained = eligible(rows), options.trained_on
    windows = np.full(len(examples), trained.window if trained else 0.0)
    return Draft(
        examples=with_columns(examples, {"episode": pa.repeat("", len(examples)), "window": pa.array(windows)}),
        split=split,
        max_steps=trained.longest if trained and trained.traits.daily else options.max_steps,
        tables={"notes": None},
        visits=visits_of(rows),
        notes=notes,
        flow=flow_of(rows, reasons),
        traits=Traits(options.protocol),
    )


def _remarks(rows: pa.Table, options: TaskOptions, whole_record: bool) -> list[str]:
    no_horizon = options.split_date and not options.horizon and rows["label_time"].equals(rows["time"])
    remarks = {
        f"Notes of the last {options.gap:g} hours before each label's time are withheld.": options.gap,
        "Every example reads its patient's whole record, including notes written after the outcome.": whole_record,
        f"The horizon is {options.horizon or 0:g} days.": options.horizon,
        "Shorter follow-up is allowed for by inverse-probability-of-censoring weights.": names_after(DAYS, rows),
        "Ids that share a note count as one person.": not rows["person"].equals(rows["patient_id"]),
        "No horizon is stated, so each label is taken as known at its own time.": no_horizon and not options.trained_on,
    }
    return [remark for remark, applies in remarks.items() if applies]
