"""The cohort of a source that has notes and labels: each labelled row reads its patient's notes up to its time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from bench.core.cohort import LABEL, Cohort, names_after
from bench.core.records import Records
from bench.core.splits import AllTest, HoldOut
from bench.core.task import TaskOptions
from bench.core.traits import Traits
from bench.utils.columns import with_column, with_columns

from .assembly import CohortParts, assemble
from .events import all_at_midnight, no_input_reason, own_tables, with_nothing_to_read
from .labels import DAYS, at_horizon, check_known, checked_labels, classes_of, weighted
from .note_versions import with_episodes
from .people import people_of
from .reach import Reach, reach_of
from .rows import completed, eligible, excluding, flow_of, visits_of, with_split
from .source_labels import labels_for, source_labels
from .summaries import view_notes
from .timelines import all_dates, last_steps, make_steps, without_earlier_steps
from .unlabelled import unlabelled_rows

__all__ = ["LABEL", "labelled_cohort", "source_labels"]

UNTIMED_NOTES = "notes with no time, which no label with a time reads"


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
    by_time: bool = False,
) -> Cohort:
    """Build a cohort from a table of labels. A row reads its patient's notes up to its time, and not past its visit.

    Args:
        records: The source.
        options: What the user asked for.
        labels: A row for each visit; by default `source_labels(records)`. Its columns are patient_id and, for each
            label, `label:NAME` with 0, 1 or null for unknown. Optional columns are time (needed where notes have
            times), visit_id, split, reason (a row with one is excluded), label_time (when the labels were known),
            since (notes that were known earlier are not read), `days:NAME` (to the event or the last follow-up),
            `competing:NAME` (follow-up ended with death or another event that rules the outcome out),
            `subgroup:NAME` and `sensitivity:NAME`.
        shares: The task's own hold-out, as in `{"train": 4, "test": 1}`, used if the rows and the user give no split.
            Without `valid`, an eighth of the training people validate.
        notes: A Parquet file that replaces the source's notes, and has their columns.
        traits: Without them, the task is a forecast if a horizon is stated or no example reads a note of its own day.
        reasons: The order of the rows' reasons in the flow.
        remarks: Sentences for the leaderboard.
        tables: The source's other tables that the labels came from, so that their reader's counts are shown.
        own_visit: Each row is a visit whose own notes are its input, so a row needs no time.
        by_time: The rows' times are exact, and alone decide what they read. A row may then read past its visit.

    Returns:
        The cohort of the fold `options.fold`. If there are no labels at all, it has a test example at every step,
        and one when the last of a patient's events is known.
    """
    with records.connect() as database:
        notes = view_notes(database, records, notes)
        if labels is None and "labels" not in records.tables:
            return _unlabelled(database, records, options, notes)
        rows = checked_labels(completed(labels_for(records, options) if labels is None else labels))
        check_known(rows, options)
        rows = at_horizon(rows, options)
        reach = replace(reach_of(database, records, options, eligible(rows)["time"], own_visit), by_time=by_time)

        # The split is drawn before any note is withheld, so that runs with and without a gap test the same people.
        rows = with_column(rows, "person", people_of(records, notes, rows["patient_id"]))
        rows, split = with_split(rows, options.splitter.preferring(HoldOut(shares) if shares else None))
        only_dates = not by_time and all_dates(database, rows["time"])
        make_steps(database, records, options, only_dates)
        last = last_steps(database, rows, options, reach)
        rows = with_columns(rows, {name: last[name] for name in last.column_names})
        dated = only_dates and all_at_midnight(records, options)
        no_notes = pc.and_(rows["place"].is_null(), rows["reason"].is_null())
        nothing = with_nothing_to_read(records, options, rows, no_notes, dated)
        rows = weighted(excluding(rows, nothing, no_input_reason(records, options)), options)

        noted = eligible(rows).filter(pc.field("place").is_valid())
        forecast = bool(options.horizon or pc.all(noted["earlier_day"], min_count=1).as_py()) and not reach.whole_record
        traits = traits or Traits(options.protocol, forecast=forecast)
        read = ("notes", "subgroups", *["labels"] * (labels is None), *tables, *own_tables(records, options))
        parts = CohortParts(
            examples=without_earlier_steps(database, _examples(database, rows, options, reach)),
            split=split,
            tables=dict.fromkeys(read),
            visits=visits_of(rows),
            notes=notes,
            flow=flow_of(rows, reasons),
            traits=replace(traits, horizon=options.horizon, classes=classes_of(rows)),
            remarks=(*remarks, *_remarks(rows, options, reach)),
            row_counts={UNTIMED_NOTES: reach.unread_notes} if reach.unread_notes else {},
            labels_file=records.origins.get("labels", "") if labels is None else "",
            all_dates=dated,
        )
        return assemble(database, records, options, parts)


def _unlabelled(database: DuckDBPyConnection, records: Records, options: TaskOptions, notes: Path) -> Cohort:
    no_times = pa.chunked_array([], pa.timestamp("us"))
    reach = reach_of(database, records, options, no_times, own_visit=False)
    only_dates = all_dates(database, no_times)
    make_steps(database, records, options, only_dates)
    # A row's time is the last moment that it reads, of notes and events alike.
    options = replace(options, gap=0, whole_record=options.whole_record and not options.as_of)
    dated = only_dates and all_at_midnight(records, options)
    rows, split = with_split(completed(unlabelled_rows(database, records, options, dated)), AllTest())
    parts = CohortParts(
        examples=_examples(database, rows, options, reach),
        split=split,
        tables=dict.fromkeys(("notes", *own_tables(records, options))),
        visits=visits_of(rows),
        notes=notes,
        flow=flow_of(rows, ()),
        traits=Traits(options.protocol),
        missing=[records.missing.get("labels", "labels")],
        all_dates=dated,
    )
    return assemble(database, records, options, parts)


def _examples(database: DuckDBPyConnection, rows: pa.Table, options: TaskOptions, reach: Reach) -> pa.Table:
    """The eligible rows as examples. In `predict` they get the trained window and, if daily, its limit of steps."""
    rows, trained = with_episodes(database, eligible(rows)), options.trained_on
    most = trained.longest if trained and trained.traits.daily else options.max_steps
    columns = {
        "most": pc.if_else(pc.and_(rows["visit_id"].is_valid(), reach.one_visit), 1, pa.scalar(most, pa.int64())),
        "window": pa.repeat(float(trained.window) if trained else 0.0, len(rows)),
    }
    return with_columns(rows, columns)


def _remarks(rows: pa.Table, options: TaskOptions, reach: Reach) -> list[str]:
    no_horizon = options.split_date and not options.horizon and rows["label_time"].equals(rows["time"])
    remarks = {
        f"Notes of the last {options.gap:g} hours before each label's time are withheld.": options.gap,
        "Every example reads its patient's whole record, however late a note was written.": reach.whole_record,
        "The notes have no times, so an example reads only those of its own visit.": reach.one_visit,
        f"The horizon is {options.horizon or 0:g} days.": options.horizon,
        "Shorter follow-up is allowed for by inverse-probability-of-censoring weights.": names_after(DAYS, rows),
        "Ids that share a note count as one person.": not rows["person"].equals(rows["patient_id"]),
        "No horizon is stated, so each label is taken as known at its own time.": no_horizon and not options.trained_on,
    }
    return [remark for remark, applies in remarks.items() if applies]
