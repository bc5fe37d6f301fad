"""The tables that an outcome needs, for a source that has them in another form."""

from dataclasses import replace
from pathlib import Path

from bench.core import versions
from bench.core.records import DISCHARGE_SUMMARY, ROW_GROUP, SCHEMA, Records, Selection
from bench.records.converted import write_findings
from bench.utils.serialise import digest

ADMISSION, DISCHARGE, BIRTH, DEATH = "HOSPITAL_ADMISSION", "HOSPITAL_DISCHARGE", "MEDS_BIRTH", "MEDS_DEATH"
_OF_PATIENTS = (f"{BIRTH}*", f"{DEATH}*", "GENDER//*", "SEX//*")
_EVENTS = "(SELECT * REPLACE (upper(code) AS code) FROM events)"  # a user's own codes are stored in lower case
_PATIENTS = f"""
SELECT patient_id, min(time) FILTER (code ^@ '{BIRTH}') AS birth_time,
    min(time) FILTER (code ^@ '{DEATH}') AS death_time,
    min(nullif(regexp_extract(code, '^(?:GENDER|SEX)//([FM])', 1), '')) AS sex
FROM {_EVENTS} GROUP BY patient_id
"""
# An admission ends with the next discharge, unless another admission comes first. At one time a discharge is first.
_VISITS = f"""
WITH moves AS (
    SELECT patient_id, time, code ^@ '{ADMISSION}' AS admits, max(code) AS code, max(visit_id) AS id
    FROM {_EVENTS}
    WHERE time IS NOT NULL AND (code ^@ '{ADMISSION}' OR code ^@ '{DISCHARGE}') GROUP BY ALL
), admissions AS (
    SELECT *, lead(time) OVER patient AS next, lead(admits) OVER patient AS next_admits, lead(code) OVER patient AS how,
        lag(time) OVER patient = time AND NOT coalesce(lag(admits, 2) OVER patient, false) AS same_time
    FROM moves WINDOW patient AS (PARTITION BY patient_id ORDER BY time, admits) QUALIFY admits
)
SELECT patient_id, coalesce(id, patient_id || '@' || time) AS visit_id, time AS admit_time, 'inpatient' AS kind,
    CASE WHEN same_time THEN time WHEN NOT next_admits THEN next END AS discharge_time,
    CASE WHEN p.death_time::DATE BETWEEN time::DATE AND discharge_time::DATE
            AND (p.death_time <= discharge_time OR discharge_time::TIME = '00:00')
            OR NOT next_admits AND regexp_matches(how, '//(DIED|DEAD)')
         THEN if(p.death_time::DATE < discharge_time::DATE, p.death_time, discharge_time) END AS death_time,
    date_sub('month', birth_time, time) / 12 AS age, year(birth_time) AS birth_year, sex,
    if(contains(code, '//'), regexp_matches(code, '//(ELECTIVE|SURGICAL SAME DAY)'), NULL) AS elective
FROM admissions LEFT JOIN ({_PATIENTS}) p USING (patient_id)
"""
_SUMMARIES_AT_DISCHARGE = f"""
SELECT notes.* REPLACE (
    coalesce(ended, chart_time) AS chart_time, if(ended IS NULL, store_time, NULL) AS store_time,
    date_only AND ended IS NULL AS date_only
)
FROM notes LEFT JOIN (
    SELECT patient_id, visit_id, discharge_time AS ended, '{DISCHARGE_SUMMARY}' AS category FROM visits
) USING (patient_id, visit_id, category)
ORDER BY note_id
"""
_WHOLE_STAYS = """
SELECT patient_id, visit_id, visit_id AS stay_id, admit_time AS in_time, discharge_time AS out_time FROM visits
"""


def with_table(records: Records, name: str, query: str, *tables: str, **selected: Selection) -> Records:
    """The records with one more table, or another in place of one. Columns that the query lacks are null.

    The query reads the `tables` and the `selected` ones, as in `Records.connect`.
    """

    def write(folder: Path) -> None:
        typed = ", ".join(f"{column}::{kind} AS {column}" for column, kind in map(str.split, SCHEMA[name].split(",")))
        with records.connect(*tables, **selected) as database:
            database.execute(f"CREATE TABLE blank ({SCHEMA[name]})")
            rows = database.sql(f"SELECT * REPLACE ({typed}) FROM (FROM blank UNION ALL BY NAME ({query}))")
            rows.write_parquet(str(folder / "table.parquet"), row_group_size=ROW_GROUP)
        write_findings(folder / "table.parquet", records.dropped(name), records.remarks(name))

    def load(_: object) -> Path:
        files = [records.parquet(t, selected.get(t)) for t in (*tables, *selected) if t in records.tables]
        key = digest(versions.COHORT, [records.cache.content(file) for file in files], name, query)
        return records.cache.build("records", key, write) / "table.parquet"

    return replace(records, tables={**records.tables, name: load})


def with_visits_from_events(records: Records) -> Records:
    """MEDS, and a user's own table of events, give births, deaths, admissions and discharges as codes.

    The models already read those codes, so the visits are no input.
    """
    if "events" not in records.tables or {"visits", "patients"} & {*records.tables, *records.missing}:
        return records
    codes = [*_OF_PATIENTS, f"{ADMISSION}*", f"{DISCHARGE}*"]
    records = replace(records, inputs=tuple(table for table in records.inputs if table != "visits"))
    return with_table(with_table(records, "patients", _PATIENTS, events=codes), "visits", _VISITS, events=codes)


def with_summaries_at_discharge(records: Records) -> Records:
    """Published work reads a stay's discharge summaries as if they had been written by the time that it ended."""
    return with_table(records, "notes", _SUMMARIES_AT_DISCHARGE, "notes", "visits")


def with_admissions_as_stays(records: Records) -> Records:
    """For a source that records no ICU stays: only its inpatient visits, each of which stands for one."""
    records = with_table(records, "visits", "FROM visits WHERE kind = 'inpatient'", "visits")
    return with_table(records, "stays", _WHOLE_STAYS, "visits")
