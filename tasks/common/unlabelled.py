"""Where to predict when no labels say: at each step, and once more when all of a patient's events are known."""

from datetime import datetime

import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.core.records import Records
from bench.core.task import TaskOptions

from .events import connected, input_tables, known_events, no_input_reason

_SPANS = """
SELECT patient_id, if(known ISNULL, visit_id, NULL) AS visit_id, max(known) AS last,
    min(coalesce(known, '-infinity')) FILTER (code NOTNULL) AS first
FROM ({events}) GROUP BY ALL
"""
# A step with no time comes last, and reads all events. A patient with no step has a row for each visit that has
# baseline values of its own.
_MOMENTS = """
WITH ends AS (
    SELECT patient_id, min(first) AS first, max(last) AS last,
        list(DISTINCT visit_id) FILTER (visit_id NOTNULL) AS visits
    FROM spans GROUP BY ALL
), noted AS (
    SELECT patient_id, max(place) AS place, arg_max_null(visit_id, place) AS visit_id, max(time) AS time,
        count(time) = count(*) AS timed
    FROM steps WHERE $as_of ISNULL OR time <= $as_of GROUP BY ALL
)
SELECT patient_id, s.visit_id, s.place,
    coalesce(s.time, if($as_of ISNULL AND last NOTNULL, greatest(last, n.time), NULL)) AS time
FROM steps s LEFT JOIN ends USING (patient_id) LEFT JOIN noted n USING (patient_id)
UNION ALL
SELECT patient_id, unnest(if(place ISNULL AND visits NOTNULL, visits, [visit_id])), place, coalesce($as_of, last)
FROM ends FULL JOIN noted USING (patient_id)
WHERE if($as_of ISNULL, first NOTNULL AND (place ISNULL OR timed AND last > time), place NOTNULL OR first <= $as_of)
"""
_ROWS = """
SELECT patient_id, visit_id, time, place, if(moments.patient_id ISNULL, $reason, NULL) AS reason
FROM (SELECT DISTINCT patient_id FROM {patients}) LEFT JOIN {moments} moments USING (patient_id)
ORDER BY patient_id, place
"""


def unlabelled_rows(database: DuckDBPyConnection, records: Records, options: TaskOptions, all_dates: bool) -> pa.Table:
    """patient_id, visit_id, time and the `place` of the last step. A patient with nothing has a row with a `reason`."""
    tables, spans = input_tables(records, options), []
    for table in tables:
        with connected(records, table, tables) as events:
            spans.append(events.sql(_SPANS.format(events=known_events(table, tables, all_dates))).to_arrow_table())
    query = _ROWS.format(patients="notes", moments="steps")
    params: dict[str, object] = {"reason": no_input_reason(records, options)}
    if tables:
        database.register("spans", pa.concat_tables(spans))
        moments = _MOMENTS.replace("$as_of", "$as_of::TIMESTAMP")
        patients = "(SELECT patient_id FROM notes UNION ALL SELECT patient_id FROM spans)"
        query = _ROWS.format(patients=patients, moments=f"({moments})")
        params |= {"as_of": options.as_of and datetime.fromisoformat(options.as_of)}
    return database.sql(query, params=params).to_arrow_table()
