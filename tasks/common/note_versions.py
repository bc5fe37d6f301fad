"""Notes in several versions. An example reads only the latest version that was known at its time.

Examples share the steps of a timeline, so a patient gets a further timeline, an episode, from each step that replaces
a note: one with the same steps, less the notes that have been replaced by then.
"""

import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.core.records import VERSION_COLUMNS
from bench.utils.columns import with_columns

_REPLACED = """
CREATE TEMP TABLE replaced AS
SELECT patient_id, note_id,
    min(place) OVER (PARTITION BY first_version ORDER BY version DESC ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW)
        AS place
FROM (SELECT patient_id, place, unnest(notes) AS note_id FROM steps)
JOIN (SELECT note_id, first_version, version FROM notes WHERE first_version NOTNULL) USING (note_id)
"""
_EPISODES = """
CREATE TEMP TABLE episodes AS
SELECT row, e.patient_id, e.place, coalesce(r.place, 0) AS episode
FROM versioned e ASOF LEFT JOIN (SELECT DISTINCT patient_id, place FROM replaced WHERE place NOTNULL) r
    ON e.patient_id = r.patient_id AND e.place >= r.place
"""
_STEPS = """
CREATE OR REPLACE TEMP TABLE steps AS
WITH read AS (
    SELECT patient_id, e.episode, s.place, time, hours,
        unnest(notes) AS note_id, generate_subscripts(notes, 1) AS position
    FROM steps s JOIN (SELECT patient_id, episode, max(place) AS last FROM episodes GROUP BY ALL) e USING (patient_id)
    WHERE s.place <= last
), current AS (
    SELECT read.patient_id, episode, read.place AS former_place, time, hours AS former_hours,
        list(note_id ORDER BY position) AS notes
    FROM read LEFT JOIN replaced USING (note_id) WHERE coalesce(replaced.place > episode, true) GROUP BY ALL
)
SELECT *, row_number() OVER (timeline ORDER BY former_place) AS place,
    former_hours - min(former_hours) OVER timeline AS hours
FROM current WINDOW timeline AS (PARTITION BY patient_id, episode)
"""
_PLACES = """
SELECT e.episode, s.place FROM episodes e ASOF LEFT JOIN steps s
    ON e.patient_id = s.patient_id AND e.episode = s.episode AND e.place >= s.former_place
ORDER BY row
"""


def with_episodes(database: DuckDBPyConnection, examples: pa.Table) -> pa.Table:
    """The examples with their `episode`, and their `place` in it. If notes have versions, `steps` is made again."""
    if not set(VERSION_COLUMNS) <= set(database.table("notes").columns):
        return with_columns(examples, {"episode": pa.repeat("", len(examples))})
    numbers = pa.arange(0, len(examples))
    database.register("versioned", examples.select(["patient_id", "place"]).append_column("row", numbers))
    for statement in (_REPLACED, _EPISODES, _STEPS):
        database.execute(statement)
    places = database.sql(_PLACES).to_arrow_table()
    return with_columns(examples, {name: places[name] for name in places.column_names})
