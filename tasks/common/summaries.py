"""A discharge summary tells how its stay ended, so it is not known before the discharge, whatever its own time."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from bench.core.records import DISCHARGE_SUMMARY, Records

from .availability import known_at

# A summary with no visit belongs to the stays during which it was written. That of an unfinished stay is never known.
# A stay whose discharge was not recorded has ended by the next admission.
_HELD = f"""
CREATE TEMP TABLE held AS
WITH stays AS (
    SELECT * REPLACE (coalesce(discharge_time, min(admit_time) OVER later) AS discharge_time)
    FROM read_parquet($visits, hive_partitioning = false)
    WINDOW later AS (PARTITION BY patient_id, kind ORDER BY admit_time GROUPS BETWEEN 1 FOLLOWING AND 1 FOLLOWING)
)
SELECT note_id, max(coalesce(discharge_time, 'infinity')) AS until
FROM given_notes n JOIN stays v USING (patient_id)
WHERE category = '{DISCHARGE_SUMMARY}' AND coalesce(discharge_time::DATE >= chart_time::DATE, true)
    AND coalesce(n.visit_id = v.visit_id, kind = 'inpatient' AND admit_time <= {known_at("chart_time")})
GROUP BY note_id
"""
_NOTES = """
CREATE VIEW notes AS
SELECT given_notes.* REPLACE (greatest(store_time, until) AS store_time)
FROM given_notes LEFT JOIN held USING (note_id) WHERE coalesce(isfinite(until), true)
"""


def view_notes(database: DuckDBPyConnection, records: Records, own_notes: Path | None) -> Path:
    """Make the view `notes`, of the source's notes or of a task's own cut of them, and return their file."""
    file = own_notes or records.parquet("notes")
    notes = database.read_parquet(str(file), hive_partitioning=False)
    if own_notes or "visits" not in records.tables:
        notes.create_view("notes")
    else:
        notes.create_view("given_notes")
        database.execute(_HELD, {"visits": str(records.parquet("visits"))})
        database.execute(_NOTES)
    return file
