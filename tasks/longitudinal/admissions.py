"""The phenotype tasks' cohort: adults' repeated admissions, labelled by their discharge codes."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.core.cohort import LABEL, SUBGROUP, Cohort
from bench.core.records import Records
from bench.core.task import TaskOptions

from ..codes.ccs import ccs_group
from ..common.exclusion import exclude
from ..common.groups import SUBGROUPS, group
from .protocol import visit_cohort
from .summaries import hospital_courses

Labels = Mapping[str, Collection[int]]
Rules = Mapping[str, str]
"""Why an admission is excluded, and the SQL that says when. The first that holds is its reason."""

ADULTS = {"under 18, or of unknown age": "coalesce(age, 0) < 18"}
BENCHMARK_FILTERS = {
    "no ICU stay": "stays IS NULL",
    "moved between ICU wards or units": "settled = 0",
    "more than one ICU stay": "settled > 1",
    "an ICU stay of unknown length": "timed = 0",
}
REPEATED = {"fewer than two such admissions": "count(*) FILTER (reason IS NULL) OVER (PARTITION BY patient_id) < 2"}
CODED = {"no diagnosis codes": "groups IS NULL"}
SUMMARISED = {"no discharge summary": "written IS NULL"}
FORECAST = {
    "no later admission": "next_admit IS NULL",
    "readmitted before the summary was available": "next_admit <= written",
    "the next admission has no diagnosis codes": "next_groups IS NULL",
}

_ADMISSIONS = """
CREATE TEMP TABLE admissions AS
WITH icu AS (
    SELECT visit_id, count(*) AS stays, count(*) FILTER (stayed) AS settled,
        count(out_time - in_time) FILTER (stayed) AS timed
    FROM (SELECT *, first_ward = last_ward AND first_unit = last_unit AS stayed FROM stays) GROUP BY visit_id
), coded AS (
    SELECT visit_id, list(DISTINCT ccs) AS groups FROM diagnoses JOIN codes USING (code, version) GROUP BY visit_id
)
SELECT *, lead(admit_time) OVER in_order AS next_admit, lead(groups) OVER in_order AS next_groups,
    lead(discharge_time) OVER in_order AS next_discharge, NULL::VARCHAR AS reason, NULL::TIMESTAMP AS written
FROM visits LEFT JOIN icu USING (visit_id) LEFT JOIN coded USING (visit_id)
WINDOW in_order AS (PARTITION BY patient_id ORDER BY admit_time, visit_id)
"""


def _make_admissions(database: DuckDBPyConnection) -> None:
    codes = database.sql("SELECT DISTINCT code, version FROM diagnoses").to_arrow_table()
    groups = [ccs_group(**row) or 0 for row in codes.to_pylist()]
    database.register("codes", codes.append_column("ccs", pa.array(groups, pa.int32())))
    database.execute(_ADMISSIONS)


def _exclude(database: DuckDBPyConnection, rules: Rules) -> None:
    for reason, condition in rules.items():
        meeting = f"SELECT visit_id FROM (SELECT visit_id, {condition} AS hit FROM admissions) WHERE hit"
        exclude(database, "admissions", reason, f"visit_id IN ({meeting})")


def _rows(database: DuckDBPyConnection, labels: Labels, next_admission: bool) -> pa.Table:
    groups, coded = ("next_groups", "next_discharge") if next_admission else ("groups", "discharge_time")
    values = ", ".join(f'list_has_any({groups}, {list(ccs)}) AS "{LABEL}{name}"' for name, ccs in labels.items())
    subgroups = ", ".join(f'{group(name)} AS "{SUBGROUP}{name}"' for name in SUBGROUPS)
    return database.sql(
        f"""SELECT patient_id, visit_id, coalesce(written, discharge_time) AS time,
            greatest(time, {coded}) AS label_time, reason, {values}, {subgroups}
        FROM admissions"""
    ).to_arrow_table()


def phenotype_cohort(records: Records, options: TaskOptions, labels: Labels, next_admission: bool = False) -> Cohort:
    icu_filters = records.source.kind == "mimic3"
    tables = ("visits", "diagnoses", *(["stays"] if icu_filters else []), "notes")
    on_codes = {} if next_admission else CODED
    before_text = ADULTS | (BENCHMARK_FILTERS if icu_filters else {}) | REPEATED | on_codes
    after_text = SUMMARISED | (FORECAST if next_admission else {})
    with records.connect("visits", "diagnoses", "stays") as database:
        _make_admissions(database)
        _exclude(database, before_text)
        wanted = database.sql("SELECT patient_id, visit_id, discharge_time FROM admissions WHERE reason IS NULL")
        notes = hospital_courses(records, wanted.to_arrow_table(), options.protocol == "strict")
        database.read_parquet(str(notes)).create_view("notes")
        database.execute("UPDATE admissions a SET written = chart_time FROM notes n WHERE a.visit_id = n.visit_id")
        _exclude(database, after_text)
        rows = _rows(database, labels, next_admission)
    cohort = visit_cohort(records, options, rows, notes=notes, reasons=[*before_text, *after_text], tables=tables)
    return replace(
        cohort,
        traits=replace(cohort.traits, forecast=next_admission or cohort.traits.forecast),
        missing=_missing(records, tables),
    )


def _missing(records: Records, tables: Collection[str]) -> tuple[str, ...]:
    """The needed files that the source lacks. Of MIMIC-IV's notes, only the discharge summaries are needed."""
    absent = {table: records.missing[table] for table in tables if table not in records.tables}
    if records.source.kind == "mimic4" and "discharge" not in records.source.files:
        absent["notes"] = "note/discharge.csv"
    return tuple(absent.values())
