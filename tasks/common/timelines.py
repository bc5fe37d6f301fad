"""A timeline of steps for each patient, and the stretch of it that each labelled row may read."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.core.records import Source
from bench.core.task import TaskOptions

from .categories import NOT_WITHHELD, withheld_categories

STAMPED_NOTES = 5
"""A category with this many notes, all at 00:00:00, has dates and not times."""

_STEPS = f"""
CREATE TEMP TABLE steps AS
WITH clocks AS (
    SELECT category AS kind, count(chart_time) AS notes,
        bool_or(chart_time <> chart_time::DATE OR date_only) AS unstamped
    FROM notes WHERE store_time IS NULL GROUP BY ALL
), dates AS (
    -- Exports write a date as its midnight. Beside later times of that day, such a note would be read too early.
    SELECT kind, NOT unstamped AND notes >= $few AND ($timed OR bool_or(unstamped) OVER ()) AS stamped FROM clocks
), known AS (
    SELECT note_id, patient_id, visit_id, category, md5_number(text) AS fingerprint,
        greatest(store_time, chart_time + if(date_only OR stamped, INTERVAL '23:59:59', INTERVAL 0 SECOND)) AS time
    FROM notes LEFT JOIN dates ON category IS NOT DISTINCT FROM kind
    WHERE {NOT_WITHHELD}
)
SELECT patient_id, visit_id, time, list(note_id ORDER BY category, fingerprint, note_id) AS notes,
    row_number() OVER (PARTITION BY patient_id ORDER BY time NULLS LAST, visit_id) AS place
FROM known GROUP BY patient_id, visit_id, time
"""
_REACH = """
CREATE TEMP TABLE reach AS
WITH moments AS (SELECT patient_id, time, max(place) AS place FROM steps WHERE time IS NOT NULL GROUP BY ALL),
    visits AS (SELECT patient_id, visit_id, max(place) AS place FROM steps GROUP BY ALL),
    patients AS (SELECT patient_id, max(place) AS place FROM steps GROUP BY ALL),
    limits AS (SELECT *, time - to_microseconds($gap) AS latest FROM wanted)
SELECT row, l.patient_id,
    CASE WHEN l.time IS NULL THEN coalesce(v.place, p.place)
         WHEN m.place IS NOT NULL THEN least(v.place, m.place) END AS place
FROM limits l ASOF LEFT JOIN moments m ON l.patient_id = m.patient_id AND l.latest >= m.time
LEFT JOIN visits v ON l.patient_id = v.patient_id AND l.visit_id = v.visit_id
LEFT JOIN patients p ON l.patient_id = p.patient_id
"""
_READ = """
CREATE TEMP TABLE read AS
SELECT *, row_number() OVER (ORDER BY patient_id, place) AS stop,
    (dense_rank() OVER (ORDER BY patient_id) - 1)::INTEGER AS timeline,
    coalesce(epoch(coalesce(time, max(time) OVER patient) - min(time) OVER patient) / 3600, 0)::DOUBLE AS hours
FROM steps JOIN (SELECT patient_id, max(place) AS last FROM reach GROUP BY ALL) USING (patient_id)
WHERE place <= last WINDOW patient AS (PARTITION BY patient_id)
"""
_SPANS = """
SELECT row, stop - least(place, $most) AS start, stop, time AS last_time
FROM reach JOIN read USING (patient_id, place) ORDER BY row
"""


@dataclass(frozen=True)
class Timelines:
    """The steps of a notes file. Notes of one time and visit form a step, and undated notes come last."""

    database: DuckDBPyConnection
    options: TaskOptions

    @classmethod
    def of(
        cls, database: DuckDBPyConnection, source: Source, notes: Path, options: TaskOptions, timed: bool = False
    ) -> "Timelines":
        """`timed` says that some label has a time other than midnight."""
        database.read_parquet(str(notes), hive_partitioning=False).create_view("notes")
        withheld = withheld_categories(database, source, options)
        database.execute(_STEPS, {"withheld": withheld, "few": STAMPED_NOTES, "timed": timed})
        return cls(database, options)

    def every_step(self) -> pa.Table:
        """patient_id, visit_id and time of each step."""
        return self.database.sql("SELECT patient_id, visit_id, time FROM steps").to_arrow_table()

    def undated_notes(self) -> int:
        [(count,)] = self.database.sql(
            "SELECT count(*) FROM notes WHERE coalesce(chart_time, store_time) IS NULL"
        ).fetchall()
        return int(count)

    def read_by(self, wanted: pa.Table) -> tuple[pa.Table, pa.Table]:
        """The steps of a `Cohort`, and row, start, stop and last_time for each wanted row that has notes to read.

        A row (row, patient_id, visit_id, time) reads up to its time, less the gap, and not past its own visit.
        """
        self.database.register("wanted", wanted)
        self.database.execute(_REACH, {"gap": round(self.options.gap * 3600e6)})
        self.database.execute(_READ)
        steps = self.database.sql("SELECT timeline, patient_id, time, hours, notes FROM read ORDER BY stop")
        table = steps.to_arrow_table()
        return table, self.database.sql(_SPANS, params={"most": self.options.max_steps}).to_arrow_table()
