"""The structured data that a cohort's examples read, and how far each reads."""

from datetime import timedelta
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from bench.core import versions
from bench.core.cohort import WHOLE_RECORD
from bench.core.events import VALUE_MARK, Events, events_file
from bench.core.records import Records
from bench.core.task import TaskOptions
from bench.utils.names import in_category
from bench.utils.serialise import digest
from bench.utils.sql_dates import at_midnight

from .availability import known_at
from .groups import GROUPS

CURATED = ("mimic3", "mimic4")
_AT_ADMISSION = {"sex": "sex", "race": GROUPS["race"], "insurance": "insurance"} | {
    name: name for name in ("admission_type", "admission_source")
}
_FACTS = ", ".join(f"'{name}{VALUE_MARK}' || {sql}" for name, sql in _AT_ADMISSION.items())
_VISIT_FACTS = f"""
SELECT patient_id, visit_id, admit_time AS time, NULL::TIMESTAMP AS store_time, false AS date_only,
    unnest([if(age NOTNULL, 'age', NULL), {_FACTS}]) AS code, if(code = 'age', age, NULL) AS number
FROM visits WHERE admit_time NOTNULL
"""
# The codes that a visit is given when it ends, as for its bill, become known just after the last that it may read.
_CODED_AFTERWARDS = """
SELECT e.* REPLACE (
    if(number ISNULL AND known >= discharge_time, greatest(known, ended + INTERVAL 1 MICROSECOND), known) AS known
)
FROM ({events}) e LEFT JOIN ({ends}) USING (patient_id, visit_id)
"""
_SORTED = """
SELECT patient_id, if(known ISNULL, visit_id, NULL) AS visit_id, lower(code) AS code, known, number
FROM ({events}) WHERE code NOTNULL ORDER BY 1, 2 NULLS FIRST, 3, 4 NULLS FIRST, time, number
"""
_HAS_EVENTS = """
SELECT row FROM asked a SEMI JOIN ({events}) e ON a.patient_id = e.patient_id
    AND (known <= until OR known ISNULL AND (e.visit_id ISNULL OR e.visit_id = a.visit_id))
    AND code NOTNULL
"""


def input_tables(records: Records, options: TaskOptions) -> tuple[str, ...]:
    """The source's tables of structured inputs. A model that was trained without any is given none."""
    if options.trained_on and not options.trained_on.has_structured:
        return ()
    return tuple(table for table in records.inputs if table in records.tables)


def own_tables(records: Records, options: TaskOptions) -> tuple[str, ...]:
    """Those of the `input_tables` that are the user's own files. They are converted together with the notes."""
    return tuple(table for table in input_tables(records, options) if table in records.origins)


def has_code(records: Records, options: TaskOptions, name: str) -> bool:
    """Whether a structured input has this name, or lies below it."""
    tables = input_tables(records, options)
    codes = [*records.features(), *(["age", *_AT_ADMISSION] if "visits" in tables else [])]
    if "events" in tables:
        with records.connect("events") as database:
            codes += [code for (code,) in database.sql("SELECT DISTINCT code FROM events").fetchall() if code]
    return any(in_category(code, name) for code in codes)


def no_input_reason(records: Records, options: TaskOptions) -> str:
    """Why a row that can read nothing is left out."""
    return "no notes or structured data to read" if input_tables(records, options) else "no notes to read"


def _visit_ends(all_dates: bool) -> str:
    visits = "SELECT *, NULL::TIMESTAMP AS store_time, false AS date_only FROM visits"
    return f"""
        SELECT patient_id, visit_id, max(discharge_time) AS discharge_time,
            max({known_at("discharge_time", all_dates)}) AS ended
        FROM ({visits}) GROUP BY ALL"""


def _rows(table: str) -> str:
    return f"({_VISIT_FACTS})" if table == "visits" else table


def known_events(table: str, tables: tuple[str, ...], all_dates: bool) -> str:
    """The SQL for one of the `input_tables` as events, each with the time at which it became `known`."""
    known = known_at("time", all_dates)
    events = f"SELECT patient_id, visit_id, time, code, number, {known} AS known FROM {_rows(table)}"
    if table == "visits" or "visits" not in tables:
        return events
    return _CODED_AFTERWARDS.format(events=events, ends=_visit_ends(all_dates))


def connected(records: Records, table: str, tables: tuple[str, ...]) -> DuckDBPyConnection:
    """A database in which `known_events` of this table can be read."""
    return records.connect(*{table, *({"visits"} & {*tables})})


def all_at_midnight(records: Records, options: TaskOptions) -> bool:
    """Whether every structured input that has a time is stamped 00:00:00."""
    tables = input_tables(records, options)
    for table in tables:
        with connected(records, table, tables) as database:
            if database.sql(f"FROM {_rows(table)} WHERE NOT {at_midnight(known_at('time', True))} LIMIT 1").fetchall():
                return False
    return True


def events_of(records: Records, options: TaskOptions, all_dates: bool) -> Events | None:
    """The source's structured data, if any. It is converted only when read. `all_dates` is that of `known_at`."""
    if not (tables := input_tables(records, options)):
        return None
    query = _SORTED.format(events=" UNION ALL ".join(known_events(table, tables, all_dates) for table in tables))
    key = digest(versions.COHORT, records.source.key(records.cache), query)
    # New data has too few rows to judge a column by, and the model reads only what it was trained on.
    columns = {name: usable or bool(options.trained_on) for name, usable in records.features().items()}
    withheld = (*options.exclude_categories, *(name for name in columns if not columns[name]))
    file, curated = partial(events_file, records, tables, query, key), records.source.kind in CURATED
    return Events(tables, query, key, file, tuple(columns), withheld, curated)


def read_until(records: Records, options: TaskOptions, rows: pa.Table, all_dates: bool) -> pa.ChunkedArray:
    """The last moment whose events each row reads: its time less the gap, and not past the end of its visit.

    It is null for a row with no time, which reads only baseline values.
    """
    times = rows["time"].cast(pa.timestamp("us"))
    until = pc.subtract(times, timedelta(hours=options.gap))
    if options.whole_record:
        until = pa.chunked_array([pa.repeat(pa.scalar(WHOLE_RECORD, times.type), len(rows))])
    if "visits" not in input_tables(records, options):
        return until
    with records.connect("visits") as database:
        database.register("asked", _asked(rows, until))
        ended = f"asked LEFT JOIN ({_visit_ends(all_dates)}) USING (patient_id, visit_id)"
        query = f"SELECT if(ended < until, ended, until) AS until FROM {ended} ORDER BY row"
        return database.sql(query).to_arrow_table()["until"]


def _asked(rows: pa.Table, until: pa.ChunkedArray) -> pa.Table:
    columns = {name: rows[name].cast(pa.string()) for name in ("patient_id", "visit_id")}
    return pa.table(columns | {"until": until, "row": pa.arange(0, len(rows))})


def with_nothing_to_read(
    records: Records, options: TaskOptions, rows: pa.Table, among: pa.ChunkedArray, all_dates: bool
) -> pa.Array:
    """Which of the rows `among` read no event. A table is converted only if those before it leave a row in doubt."""
    tables, empty = input_tables(records, options), np.array(among.to_numpy())
    asked = _asked(rows, read_until(records, options, rows, all_dates)) if tables and empty.any() else None
    for table in tables:
        if asked is not None and empty.any():
            with connected(records, table, tables) as database:
                database.register("asked", asked.filter(empty))
                found = database.sql(_HAS_EVENTS.format(events=known_events(table, tables, all_dates)))
                empty[found.to_arrow_table()["row"].to_numpy()] = False
    return pa.array(empty)
