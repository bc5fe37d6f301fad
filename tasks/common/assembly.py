"""The one place where a task's steps and examples become a `Cohort`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.core.cohort import LABEL, SENSITIVITY, SUBGROUP, Cohort, names_after
from bench.core.records import Records
from bench.core.splits import Split
from bench.core.task import TaskOptions
from bench.core.trained import as_trained
from bench.core.traits import Traits
from bench.utils.columns import with_column

from .categories import categories_of, category_digests
from .events import events_of, input_tables, read_until
from .labels import packed

SHIFTED_DATES = ("mimic3", "mimic4", "chronologies", "n2c2")
# A timeline is kept up to the last step that any example reads. `earlier` counts the steps of the timelines before it.
# The examples that have no notes share a timeline of one empty step.
_TIMELINES = """
CREATE TEMP TABLE timelines AS
SELECT *, (row_number() OVER in_order - 1)::INTEGER AS timeline, (sum(last) OVER in_order - last)::BIGINT AS earlier
FROM (SELECT patient_id, episode, place ISNULL AS empty, coalesce(max(place), 1) AS last FROM wanted GROUP BY ALL)
WINDOW in_order AS (ORDER BY patient_id, empty DESC, episode)
"""
_STEPS = """
SELECT * EXCLUDE (place) FROM (
    SELECT timeline, place, patient_id, time, hours, COLUMNS('^(notes|observations)$')
    FROM steps JOIN timelines USING (patient_id, episode) WHERE place <= last AND NOT empty
    UNION ALL SELECT timeline, 1, patient_id, NULL, 0, [] FROM timelines WHERE empty
) ORDER BY timeline, place
"""
_SPANS = """
SELECT earlier + place - least(place, most) AS start, earlier + place AS stop
FROM (SELECT * REPLACE (coalesce(place, 1) AS place), place ISNULL AS empty FROM wanted)
JOIN timelines USING (patient_id, episode, empty) ORDER BY row
"""


@dataclass(frozen=True, kw_only=True)
class CohortParts:
    """What a task's own rules decided. The fields that are not described here are those of `Cohort`."""

    examples: pa.Table
    """patient_id, episode, place (of the last step that the example reads, or null), most (how many steps it may
    read, or null), window, visit_id, time, split and the label columns of `labels.py`. Optionally person, fold,
    `subgroup:NAME` and `sensitivity:NAME`."""
    split: Split
    tables: Mapping[str, Collection[int] | None]
    """The source's tables that were read, each with the items that were chosen of it, if any."""
    visits: pa.Table
    notes: Path | None
    flow: Mapping[str, int]
    traits: Traits
    remarks: Sequence[str] = ()
    row_counts: Mapping[str, int] = field(default_factory=dict)
    missing: Sequence[str] = ()
    labels_file: str = ""
    all_dates: bool = False
    """That of `known_at`, for the source's events."""


def _examples(rows: pa.Table, spans: pa.Table) -> pa.Table:
    optional = [name for name in rows.column_names if name == "fold" or name.startswith((SUBGROUP, SENSITIVITY))]
    optional += ["person"] if "person" in rows.column_names and not rows["person"].equals(rows["patient_id"]) else []
    return pa.table(
        {name: spans[name] for name in ("start", "stop")}
        | {name: rows[name] for name in ("window", "patient_id", "visit_id", "time", "split")}
        | packed(rows)
        | {name: rows[name] for name in optional}
    )


def _remarks(records: Records, options: TaskOptions, parts: CohortParts) -> tuple[str, ...]:
    withheld = ", ".join(sorted(options.exclude_categories))
    remarks = [*parts.remarks, *parts.split.remarks]
    if parts.split.kind == "date" and records.source.kind in SHIFTED_DATES:
        remarks.append("This dataset shifts each patient's dates at random, so a later date does not mean later care.")
    remarks += [f"Notes of these categories are withheld: {withheld}."] if withheld else []
    if input_tables(records, options) and (withheld or options.gap):
        remarks.append("Features and events are withheld by the same rules as notes.")
    remarks += [remark for table, items in parts.tables.items() if items is None for remark in records.remarks(table)]
    return tuple(dict.fromkeys(remarks))


def assemble(database: DuckDBPyConnection, records: Records, options: TaskOptions, parts: CohortParts) -> Cohort:
    """The cohort of these parts, with the source's structured data and what its reader had to say.

    For `predict` it is laid out as trained.

    Args:
        database: It has the table `steps`: patient_id, episode (a patient has a timeline for each), place (from 1 in
            each timeline), time, hours, and notes or observations. With notes, it also has the view `notes`.
        records: The source.
        options: What the user asked for.
        parts: The examples, and what is to be said of them.
    """
    rows = parts.examples
    wanted = rows.select(["patient_id", "episode", "place", "most"]).append_column("row", pa.arange(0, len(rows)))
    database.register("wanted", wanted)
    database.execute(_TIMELINES)
    dropped = {cause: n for table, items in parts.tables.items() for cause, n in records.dropped(table, items).items()}
    examples = _examples(rows, database.sql(_SPANS).to_arrow_table())
    if events := events_of(records, options, parts.all_dates):
        examples = with_column(examples, "until", read_until(records, options, rows, parts.all_dates))
    cohort = Cohort(
        label_names=names_after(LABEL, rows),
        steps=database.sql(_STEPS).to_arrow_table(),
        examples=examples,
        visits=parts.visits,
        notes=parts.notes,
        flow=parts.flow,
        traits=parts.traits,
        remarks=_remarks(records, options, parts),
        row_counts=dropped | dict(parts.row_counts),
        missing=tuple(parts.missing),
        labels_file=parts.labels_file,
        folds=parts.split.folds,
        split_kind=parts.split.kind,
        split_by=parts.split.subgroup,
        categories=category_digests(categories_of(database), options) if options.exclude_categories else (),
        withheld=options.exclude_categories,
        max_steps=options.max_steps,
        events=events,
    )
    return as_trained(cohort, options.trained_on) if options.trained_on else cohort
