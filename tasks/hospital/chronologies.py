"""The cohort in the nine files of CANTRIP's authors: their labels, times and splits, after their loader's filters."""

from dataclasses import replace

from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.core.records import Records
from bench.core.task import TaskCard, TaskOptions

from .builder import CohortBuilder
from .definition import Outcome
from .examples import hospital_cohort, split_admissions
from .prediction_times import drop_snapshots, find_last_snapshots

TABLES = ("visits", "labels", "snapshots")
REMARK = "The labels, splits and observations are those of the given files, which do not say what disease they are for."

_ADMISSIONS = """
    CREATE TABLE admissions AS
    SELECT patient_id, visit_id, admit_time, discharge_time, time AS event_time, value AS positive, split,
        NULL::VARCHAR AS reason
    FROM (SELECT DISTINCT patient_id, visit_id, admit_time, discharge_time FROM visits)
    FULL JOIN labels USING (patient_id, visit_id)
"""
_SNAPSHOTS = """
    CREATE TABLE snapshots AS
    SELECT *, time::DATE AS day, list_unique(observations) AS distinct_observations
    FROM (
        SELECT visit_id, time, flatten(list(observations ORDER BY observations)) AS observations
        FROM written GROUP BY ALL
    )
"""


def chronology_cohort(card: TaskCard, outcome: Outcome, records: Records, options: TaskOptions) -> Cohort:
    options.refuse("CANTRIP's files hold no notes to withhold", "gap", "exclude_categories")
    with records.connect(*TABLES) as database:
        builder = CohortBuilder(records, replace(options, protocol="paper"), database, dict.fromkeys(TABLES))
        builder.remarks.append(REMARK)
        builder.run(_ADMISSIONS)
        if builder.number("SELECT count(*) - count(DISTINCT visit_id) FROM admissions"):
            raise UserError(
                "An admission has two labels, two admission times or two patients in the labels and admittimes files.",
                "Give each admission one row in the files of one split.",
            )
        builder.run(f"ALTER {'VIEW' if 'snapshots' in records.tables else 'TABLE'} snapshots RENAME TO written")
        builder.count("snapshots of no known admission", "FROM written ANTI JOIN admissions USING (visit_id)")
        builder.run(_SNAPSHOTS)
        builder.exclude("no label", "positive IS NULL")
        builder.exclude("no admission time", "admit_time IS NULL")
        drop_snapshots(builder)
        find_last_snapshots(builder)
        split = split_admissions(builder, None, {})
        unknown = ["note_time", *(criterion.column for criterion in outcome.criteria)]
        evidence = ", ".join(["NULL::INTEGER AS oasis", *(f"NULL::TIMESTAMP AS {column}" for column in unknown)])
        missing = list(records.missing.values())
        return hospital_cohort(builder, card.name, split, columns={}, evidence=evidence, notes=None, missing=missing)
