"""The rules that hold in every format of export, as SQL. A time at 00:00:00 is taken to be only a date."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from bench.core.events import VALUE_MARK
from bench.core.records import DISCHARGE_SUMMARY
from bench.records.events import Codes, code_pattern
from bench.utils.sql_dates import at_midnight, latest

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SUMMARY_LOINC = ("18842-5", "11490-0", "28655-9", "34105-7", "34745-0")
_SUMMARY = r"(?i)disch(arge)?[\s_.-]*(summ|note|letter|report)|^d/?c[\s_-]*summ|^ds$"
_KINDS = {
    "inpatient": r"\bin[\s_-]?patient|\b(ip|inp|imp)$",
    "emergency": r"emergency|(^| )(er|ed|emer)$",
    "outpatient": r"\bout[\s_-]?patient|ambulatory|office|\b(op|amb)$",
}
_ELECTIVE = r"(?i)\b(elective|planned|scheduled|surgical same day)"
_NOT_ELECTIVE = r"(?i)\b(no[nt]?|un)[\s_-]?(elective|planned|scheduled)|emerg|urgent"


def category(coded_summary: str, *names: str) -> str:
    """A note's category: its first name, unless its code or any of its names says that it is a discharge summary."""
    named = " OR ".join(f"regexp_matches({name}, '{_SUMMARY}')" for name in names)
    return f"if({coded_summary} OR {named}, '{DISCHARGE_SUMMARY}', lower(trim(coalesce({', '.join(names)}))))"


def kind_named(words: str) -> str:
    """The kind of a visit that has no standard code, by what the hospital calls it."""
    cases = " ".join(f"WHEN regexp_matches({words}, '(?i){pattern}') THEN '{kind}'" for kind, pattern in _KINDS.items())
    return f"CASE {cases} ELSE 'other' END"


def says_elective(words: str) -> str:
    return f"""CASE WHEN regexp_matches({words}, '{_NOT_ELECTIVE}') THEN false
        WHEN regexp_matches({words}, '{_ELECTIVE}') THEN true END"""


def says_died(words: str) -> str:
    """Whether a discharge disposition is death. It is null unless the words settle that."""
    return rf"""CASE WHEN regexp_matches({words}, '(?i)\b(exp|expired|died|dead|death|deceased)\b') THEN true
        WHEN regexp_matches({words}, '(?i)home|hospice|nursing|snf|rehab|against medical') THEN false END"""


def visits_sql(given: str, patients: str) -> str:
    """The table `visits`.

    Args:
        given: A query with patient_id, visit_id, admit_time, end_time, ongoing, kind, elective, admission_source, site
            and died, which is what the discharge disposition says.
        patients: A query with the columns of the table `patients`.
    """
    # Where dates alone leave the order open, a death belongs to the last stay, unless its disposition denies it.
    return f"""
    WITH ended AS (
        SELECT *, CASE WHEN ongoing OR year(end_time) = 9999 THEN NULL
            WHEN end_time NOTNULL OR kind = 'inpatient' THEN end_time ELSE admit_time::DATE END AS discharge_time
        FROM ({given})
    ), judged AS (
        SELECT *, kind IN ('inpatient', 'emergency') AND death_time::DATE >= admit_time::DATE
                AND coalesce(death_time <= {latest("discharge_time")}, true) AS during,
            coalesce(death_time::DATE < discharge_time::DATE, false) AS earlier_day,
            earlier_day OR NOT ({at_midnight("death_time")} OR {at_midnight("discharge_time")}) AS surely,
            admit_time = max(admit_time) FILTER (during) OVER (PARTITION BY patient_id, kind) AS last,
            during AND (surely OR last AND died IS NOT FALSE) AS fatal
        FROM ended LEFT JOIN ({patients}) USING (patient_id)
    )
    SELECT patient_id, visit_id, admit_time, discharge_time,
        CASE WHEN fatal AND (earlier_day OR NOT {at_midnight("death_time")}) THEN death_time
            WHEN fatal OR died THEN coalesce(discharge_time, death_time) END AS death_time,
        (date_sub('month', birth_time::DATE, admit_time) / 12)::DOUBLE AS age, sex, race, NULL::VARCHAR AS insurance,
        CASE elective WHEN true THEN 'elective' WHEN false THEN 'not elective' END AS admission_type, admission_source,
        year(birth_time)::INTEGER AS birth_year, kind, elective, site
    FROM judged ORDER BY patient_id, admit_time, visit_id"""


def held_sql(facts: str, visits: str) -> str:
    """Coded facts, of which those with `at_end` are known only when their visit ends, since billing codes them then.

    One without a visit belongs to the stay in which it falls. `unfinished` marks those whose visit has not ended.
    """
    ends = f"""
        SELECT patient_id, visit_id, kind, admit_time, coalesce({latest("discharge_time")}, 'infinity') AS ended
        FROM ({visits})"""
    return f"""
    WITH facts AS NOT MATERIALIZED ({facts}), ends AS ({ends}), billed AS (
        SELECT f.*, coalesce(own.ended, if(f.time <= stay.ended, stay.ended, NULL)) AS ended
        FROM (FROM facts WHERE at_end) f
        LEFT JOIN ends own ON own.patient_id = f.patient_id AND own.visit_id = f.visit_id
        ASOF LEFT JOIN (FROM ends WHERE kind = 'inpatient') stay
            ON stay.patient_id = f.patient_id AND {latest("f.time")} >= stay.admit_time
    )
    SELECT * EXCLUDE (ended) REPLACE (greatest(store_time, if(isinf(ended), NULL, ended)) AS store_time),
        coalesce(isinf(ended), false) AS unfinished
    FROM billed UNION ALL BY NAME SELECT *, false AS unfinished FROM facts WHERE NOT at_end"""


def events_sql(facts: str, code: str = "code") -> str:
    """The columns of `events` and `features`."""
    return f"""
    SELECT patient_id, visit_id, time, store_time, {at_midnight("time")} AS date_only, {code} AS code, number
    FROM ({facts})"""


def features_sql(facts: str) -> str:
    """The inputs of structured models. A result that is a code, and no number, becomes part of its test's code."""
    code = f"concat(code, if(number ISNULL, '{VALUE_MARK}' || answer, NULL))"
    return f"{events_sql(facts, code)} WHERE NOT unfinished"


def quoted(texts: list[str]) -> str:
    """A query whose rows are these texts."""
    escaped = ", ".join("'" + text.replace("'", "''") + "'" for text in sorted(texts))
    return f"SELECT unnest([{escaped}]::VARCHAR[])"


def is_asked(codes: Codes) -> str:
    """The condition that `code` is one of a selection, which may be too long for one regular expression."""
    if codes is None:
        return "true"
    beginnings = code_pattern([code for code in codes if code.endswith("*")]).replace("'", "''")
    return f"(code IN ({quoted(list(codes))}) OR regexp_matches(code, '{beginnings}'))"


def export_info_sql(stated: str, visits: str, zone: str | None) -> str:
    """The stated time of the export is not believed if visits begin after it, as they do when dates are shifted."""
    return f"""
    SELECT if({latest("stated")} >= last_start, stated, NULL)::TIMESTAMP AS time, nullif('{zone or ""}', '') AS zone
    FROM (SELECT ({stated}) AS stated, (SELECT max(admit_time) FROM ({visits})) AS last_start)"""


def count_recognised(database: DuckDBPyConnection) -> Mapping[str, int]:
    """What `cohort` prints first, from a database with `patients`, `visits` and `notes`."""
    query = f"""
        SELECT 'patients', count(*) FROM patients
        UNION ALL SELECT 'deaths', count(death_time) FROM patients
        UNION ALL (SELECT kind || ' visits', count(*) FROM visits GROUP BY kind ORDER BY kind)
        UNION ALL SELECT 'visits that have not ended', count(*) FROM visits WHERE discharge_time ISNULL
        UNION ALL SELECT 'notes', count(*) FROM notes
        UNION ALL SELECT 'discharge summaries among them', count(*) FROM notes WHERE category = '{DISCHARGE_SUMMARY}'"""
    return {what: count for what, count in database.sql(query).fetchall() if count or what == "notes"}
