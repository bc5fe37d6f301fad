"""SQL macros for times that may be only dates, and for lengths of time across a change of the clocks."""

from datetime import timedelta

from duckdb import DuckDBPyConnection

from bench.utils.sql_dates import END_OF_DAY, at_midnight, latest

# A time at 00:00:00 is a date. What happened on it came just after that midnight at the earliest.
_MACROS = f"""
CREATE TEMP MACRO earliest(time) AS if({at_midnight("time")}, time + INTERVAL 1 SECOND, time);
CREATE TEMP MACRO as_stamped(time) AS if(time::TIME = TIME '00:00:01', time::DATE, time);
CREATE TEMP MACRO latest(time) AS {latest("time")};
CREATE TEMP MACRO is_date(time) AS time::TIME IN (TIME '00:00:00', TIME '{END_OF_DAY}');
CREATE TEMP MACRO to_utc(time) AS {{to_utc}};
CREATE TEMP MACRO from_utc(time) AS {{from_utc}};
CREATE TEMP MACRO later(time, length) AS if(is_date(time), time + length, from_utc(to_utc(time) + length));
CREATE TEMP MACRO days_between(first, last) AS
    epoch(if(is_date(first), last - first, to_utc(last) - to_utc(first))) / 86400;
"""


def add_macros(database: DuckDBPyConnection) -> None:
    """Define them for the zone in `export_info`. From a date they count calendar days, and from a time real hours."""
    [(zone,)] = database.sql(
        "SELECT max(zone) FROM export_info WHERE regexp_full_match(zone, '[A-Z][\\w/+-]*')"
    ).fetchall()
    there, back = (f"timezone('{to}', timezone('{of}', time))" for to, of in (("UTC", zone), (zone, "UTC")))
    database.execute(_MACROS.format(to_utc=there if zone else "time", from_utc=back if zone else "time"))


def interval(length: timedelta | None) -> str:
    """A length of time in SQL, or NULL."""
    return "NULL::INTERVAL" if length is None else f"to_seconds({round(length.total_seconds())})"
