"""Each patient's notes as a timeline of steps, and the last step that each labelled row may read."""

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from bench.core.records import DISCHARGE_SUMMARY, Records
from bench.core.task import TaskOptions
from bench.utils.columns import with_column
from bench.utils.sql_dates import at_midnight

from .availability import known_at, next_midnight
from .categories import NOT_WITHHELD, categories_of, matching, withheld_categories
from .reach import Reach, ignores_visits

_STEPS = f"""
CREATE TEMP TABLE steps AS
WITH known AS (
    SELECT note_id, patient_id, {{visit}} AS visit_id, category, md5_number(text) AS fingerprint, {{time}} AS time
    FROM notes WHERE {NOT_WITHHELD}
), grouped AS (
    SELECT patient_id, visit_id, time, list(note_id ORDER BY category, fingerprint, note_id) AS notes
    FROM known GROUP BY patient_id, visit_id, time
)
SELECT *, '' AS episode, row_number() OVER (PARTITION BY patient_id ORDER BY time NULLS LAST, visit_id) AS place,
    coalesce(epoch(coalesce(time, max(time) OVER patient) - min(time) OVER patient) / 3600, 0)::DOUBLE AS hours
FROM grouped WINDOW patient AS (PARTITION BY patient_id)
"""
_LAST_STEPS = """
WITH times AS (SELECT patient_id, time, max(place) AS place FROM steps WHERE time IS NOT NULL GROUP BY ALL),
    visits AS (SELECT patient_id, visit_id, max(place) AS place FROM steps GROUP BY ALL),
    patients AS (SELECT patient_id, max(place) AS place FROM steps GROUP BY ALL),
    limits AS (SELECT *, time - to_microseconds($gap) AS latest FROM labelled),
    reached AS (
        SELECT row, l.patient_id,
            CASE WHEN $one_visit AND l.visit_id IS NOT NULL THEN v.place
                 WHEN l.time IS NULL OR $whole_record THEN coalesce(v.place, p.place)
                 WHEN t.place IS NOT NULL THEN if($by_time, t.place, least(v.place, t.place)) END AS place,
            l.time::DATE AS day, since
        FROM limits l ASOF LEFT JOIN times t ON l.patient_id = t.patient_id AND l.latest >= t.time
        LEFT JOIN visits v ON l.patient_id = v.patient_id AND l.visit_id = v.visit_id
        LEFT JOIN patients p ON l.patient_id = p.patient_id
    )
SELECT if(time < since, NULL, place) AS place, coalesce(time::DATE < day, false) AS earlier_day
FROM reached LEFT JOIN steps USING (patient_id, place) ORDER BY row
"""
_STEPS_SINCE = """
WITH times AS (SELECT patient_id, episode, time, max(place) AS place FROM steps WHERE time IS NOT NULL GROUP BY ALL)
SELECT least(most, e.place - t.place) AS most
FROM limited e ASOF LEFT JOIN times t ON e.patient_id = t.patient_id AND e.episode = t.episode AND e.since > t.time
ORDER BY row
"""


def all_dates(database: DuckDBPyConnection, label_times: pa.ChunkedArray) -> bool:
    """Whether every note and every label that has a time is stamped 00:00:00."""
    if pc.any(pc.not_equal(label_times, pc.floor_temporal(label_times, unit="day"))).as_py():
        return False
    timed = f"SELECT 1 FROM notes WHERE NOT {at_midnight(known_at('chart_time', all_dates=True))} LIMIT 1"
    return not database.sql(timed).fetchall()


def make_steps(database: DuckDBPyConnection, records: Records, options: TaskOptions, only_dates: bool) -> None:
    """Make the table `steps` that `assemble` takes, from the view `notes`. `only_dates` is what `all_dates` gave.

    Notes of one time and visit form a step, and notes with no time come last. For a model that was trained on daily
    snapshots, a step is one day's notes without discharge summaries, as in its training.
    """
    withheld = withheld_categories(database, records, options)
    time, visit = known_at("chart_time", only_dates), "visit_id"
    if ignores_visits(records, options):
        visit = "NULL::VARCHAR"
    if options.trained_on and options.trained_on.traits.daily:
        time, visit = next_midnight(time), "NULL::VARCHAR"
        withheld += matching(categories_of(database), [DISCHARGE_SUMMARY])
    database.execute(_STEPS.format(time=time, visit=visit), {"withheld": withheld})


def last_steps(database: DuckDBPyConnection, rows: pa.Table, options: TaskOptions, reach: Reach) -> pa.Table:
    """For each row, the `place` of the last step that it reads, or null, and whether that is of an `earlier_day`.

    A row reads up to its time, less the gap, and not past its own visit.
    """
    numbers = pa.arange(0, len(rows))
    database.register(
        "labelled", rows.select(["patient_id", "visit_id", "time", "since"]).append_column("row", numbers)
    )
    limits = {"gap": round(options.gap * 3600e6), "whole_record": reach.whole_record, "one_visit": reach.one_visit}
    return database.sql(_LAST_STEPS, params=limits | {"by_time": reach.by_time}).to_arrow_table()


def without_earlier_steps(database: DuckDBPyConnection, examples: pa.Table) -> pa.Table:
    """The examples, of which each reads no step from before its `since`."""
    if examples["since"].null_count == len(examples):
        return examples
    limited = examples.select(["patient_id", "episode", "place", "most", "since"])
    database.register("limited", limited.append_column("row", pa.arange(0, len(examples))))
    return with_column(examples, "most", database.sql(_STEPS_SINCE).to_arrow_table()["most"])
