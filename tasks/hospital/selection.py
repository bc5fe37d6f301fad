"""Dates each admission's evidence, and excludes the admissions that can be neither positive nor negative."""

import pyarrow as pa

from .admissions import IN_WINDOW
from .builder import CohortBuilder
from .definition import Codes, Outcome
from .negatives import BUCKET
from .prediction_times import ACQUIRED


def date_evidence(builder: CohortBuilder, outcome: Outcome) -> list[str]:
    """Give `admissions` the first time of each kind of evidence, and return the names of those columns."""
    counted = "affirmed AND NOT is_summary" if builder.strict else "matched"
    found = {"note_time": f"SELECT visit_id, time FROM mentioned WHERE {counted}"}
    for criterion in outcome.criteria:
        found[criterion.column] = criterion.sql
        for cause, rows in criterion.unusable.items():
            builder.count(cause, rows)
    for column, rows in found.items():
        first = f"SELECT visit_id, min(time) AS value FROM ({rows}) JOIN admissions USING (visit_id)"
        builder.add_column(column, "TIMESTAMP", f"{first} WHERE {IN_WINDOW} GROUP BY visit_id")
    counting = [column if builder.strict else f"if({column} >= {ACQUIRED}, {column}, NULL)" for column in found]
    builder.add_column(
        "event_time", "TIMESTAMP", f"SELECT visit_id, least({', '.join(counting)}) AS value FROM admissions"
    )
    builder.add_column("positive", "BOOLEAN", "SELECT visit_id, event_time IS NOT NULL AS value FROM admissions")
    return list(found)


def _coded(builder: CohortBuilder, name: str, codes: Codes) -> str:
    """The SQL condition that an admission has one of the codes."""
    distinct = builder.table("SELECT DISTINCT code, version FROM diagnoses")
    chosen = pa.array(map(codes, distinct["code"].to_pylist(), distinct["version"].to_pylist()), pa.bool_())
    builder.database.register(name, distinct.filter(chosen))
    return f"visit_id IN (SELECT visit_id FROM diagnoses JOIN {name} USING (code, version))"


def _mentioned(condition: str) -> str:
    return f"visit_id IN (SELECT visit_id FROM mentioned WHERE {condition})"


def select_admissions(builder: CohortBuilder, outcome: Outcome) -> None:
    """Apply the rules of exclusion in order. The first that holds is an admission's reason."""
    builder.exclude("under 15, or of unknown age", "(age >= 15) IS NOT TRUE")
    builder.exclude("no ICU stay", "stay_id IS NULL")
    builder.exclude("no positive length of stay", "(discharge_time > admit_time) IS NOT TRUE")
    noted = "SELECT visit_id FROM snapshots GROUP BY visit_id HAVING count(*) >= 2"
    builder.exclude("notes on fewer than two days", f"visit_id NOT IN ({noted})")
    if builder.strict:
        if outcome.chronic_codes:
            builder.exclude("a code for chronic disease", _coded(builder, "chronic_codes", outcome.chronic_codes))
        if outcome.chronic_if_in_history:
            builder.exclude("in the past history", _mentioned("past"))
        builder.exclude("evidence within 48 h of admission", f"event_time < {ACQUIRED}")
        summarised = _mentioned("affirmed AND is_summary")
        builder.exclude("evidence only in a discharge summary", f"NOT positive AND {summarised}")
    builder.exclude(
        "a discharge code but no dated evidence", f"NOT positive AND {_coded(builder, 'codes', outcome.codes)}"
    )
    builder.exclude("discharged within 48 h", f"NOT positive AND discharge_time < {ACQUIRED}")
    if not builder.strict:
        buckets = f"SELECT {BUCKET} FROM admissions WHERE reason IS NULL AND positive"
        builder.exclude("a negative in a bucket with no positive", f"{BUCKET} NOT IN ({buckets})")
