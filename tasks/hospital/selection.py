"""Dates each admission's evidence, and excludes the admissions that can be neither positive nor negative."""

import pyarrow as pa

from .admissions import IN_WINDOW
from .builder import CohortBuilder
from .definition import Codes, Outcome
from .evidence.readings import Reading
from .negatives import BUCKET
from .prediction_times import ACQUIRED

EARLY = "evidence within 48 h of admission"
IN_THE_PAST = "in the past history"
ON_ADMISSION = "present on admission"
ONLY_IN_SUMMARY = "evidence only in a discharge summary"
RESOLVED = "resolved, with no dated evidence"
BY_NOTES = {
    IN_THE_PAST: f"reading = '{Reading.PAST}'",
    ON_ADMISSION: f"reading = '{Reading.ON_ADMISSION}'",
    ONLY_IN_SUMMARY: "affirmed AND is_summary",
    RESOLVED: f"reading = '{Reading.RESOLVED}'",
}
"""The reasons that notes give for an exclusion, each with the SQL condition on the mention."""


def _in_window(rows: str) -> str:
    return f"SELECT found.* FROM ({rows}) found JOIN admissions USING (visit_id) WHERE {IN_WINDOW}"


def date_evidence(builder: CohortBuilder, outcome: Outcome) -> list[str]:
    """Give `admissions` the first time of each kind of evidence, and return the names of those columns.

    Also make `evidence`, of all that may date an event: visit_id, time, column_name, rule, words and excerpt.
    """
    counted = "affirmed AND NOT is_summary" if builder.strict else "affirmed"
    notes = f"SELECT visit_id, time, wording AS rule, words, excerpt FROM mentioned WHERE {counted}"
    builder.run(f"CREATE TABLE evidence AS SELECT *, 'note_time' AS column_name FROM ({_in_window(notes)})")
    columns = {"note_time": "FROM evidence WHERE column_name = 'note_time'"}
    for criterion in outcome.criteria:
        dilution = criterion.dilution if builder.strict else None
        named = f"'{criterion.column}' AS column_name, '{criterion.column.removesuffix('_time')}' AS rule"
        rows = _in_window(dilution.sql if dilution else criterion.sql)
        builder.run(f"INSERT INTO evidence BY NAME SELECT *, {named} FROM ({rows})")
        stored = f"FROM evidence WHERE column_name = '{criterion.column}'"
        columns[criterion.column] = f"FROM ({_in_window(criterion.sql)})" if dilution else stored
        for cause, unusable in criterion.unusable.items():
            builder.count(cause, unusable)
        if dilution:
            builder.count(dilution.name, f"FROM ({dilution.draws})")
    for column, rows in columns.items():
        builder.add_column(column, "TIMESTAMP", f"SELECT visit_id, min(time) AS value {rows} GROUP BY visit_id")
    if not builder.strict:  # the paper disregards a kind of evidence that came within 48 h
        early = f"SELECT visit_id, column_name FROM evidence JOIN admissions USING (visit_id) WHERE time < {ACQUIRED}"
        builder.run(f"DELETE FROM evidence WHERE (visit_id, column_name) IN ({early})")
    builder.add_column("event_time", "TIMESTAMP", "SELECT visit_id, min(time) AS value FROM evidence GROUP BY visit_id")
    builder.add_column("positive", "BOOLEAN", "SELECT visit_id, event_time IS NOT NULL AS value FROM admissions")
    return list(columns)


def coded(builder: CohortBuilder, name: str, codes: Codes) -> str:
    """The SQL condition that an admission has one of the codes."""
    distinct = builder.table("SELECT DISTINCT code, version FROM diagnoses")
    chosen = pa.array(map(codes, distinct["code"].to_pylist(), distinct["version"].to_pylist()), pa.bool_())
    builder.database.register(name, distinct.filter(chosen))
    return f"visit_id IN (SELECT visit_id FROM diagnoses JOIN {name} USING (code, version))"


def _exclude_by_notes(builder: CohortBuilder, reason: str, condition: str = "true") -> None:
    builder.exclude(reason, f"{condition} AND visit_id IN (SELECT visit_id FROM mentioned WHERE {BY_NOTES[reason]})")


def select_admissions(builder: CohortBuilder, outcome: Outcome) -> None:
    """Apply the rules of exclusion in order. The first that holds is an admission's reason."""
    builder.exclude("under 15, or of unknown age", "(age >= 15) IS NOT TRUE")
    builder.exclude("no ICU stay", "stay_id IS NULL")
    builder.exclude("no positive length of stay", "(discharge_time > admit_time) IS NOT TRUE")
    noted = "SELECT visit_id FROM snapshots GROUP BY visit_id HAVING count(*) >= 2"
    builder.exclude("notes on fewer than two days", f"visit_id NOT IN ({noted})")
    if builder.strict:
        if outcome.chronic_codes:
            builder.exclude("a code for chronic disease", coded(builder, "chronic_codes", outcome.chronic_codes))
        if outcome.chronic_if_in_history:
            _exclude_by_notes(builder, IN_THE_PAST)
        builder.exclude(EARLY, f"event_time < {ACQUIRED}")
        _exclude_by_notes(builder, ON_ADMISSION)
        _exclude_by_notes(builder, ONLY_IN_SUMMARY, "NOT positive")
        _exclude_by_notes(builder, RESOLVED, "NOT positive")
    builder.exclude(
        "a discharge code but no dated evidence", f"NOT positive AND {coded(builder, 'codes', outcome.codes)}"
    )
    builder.exclude("discharged within 48 h", f"NOT positive AND discharge_time < {ACQUIRED}")
    if not builder.strict:
        buckets = f"SELECT {BUCKET} FROM admissions WHERE reason IS NULL AND positive"
        builder.exclude("a negative in a bucket with no positive", f"{BUCKET} NOT IN ({buckets})")
