"""The cohort in the nine files of CANTRIP's authors: their labels, times and splits, after their loader's filters."""

from dataclasses import replace

from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.core.records import Records
from bench.core.task import TaskOptions

from . import examples
from .definition import Outcome
from .ward import Ward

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


def chronology_cohort(label: str, outcome: Outcome, records: Records, options: TaskOptions) -> Cohort:
    if options.gap or options.exclude_categories:
        raise UserError("CANTRIP's files hold no notes to withhold.", "Leave out --gap and --exclude-category.")
    with records.connect(*TABLES) as database:
        ward = Ward(records, replace(options, protocol="paper"), database)
        for table in TABLES:
            ward.row_counts.update(records.dropped(table))
        ward.run(_ADMISSIONS)
        if ward.number("SELECT count(*) - count(DISTINCT visit_id) FROM admissions"):
            raise UserError(
                "An admission has two labels, two admission times or two patients in the labels and admittimes files.",
                "Give each admission one row in the files of one split.",
            )
        ward.run(f"ALTER {'VIEW' if 'snapshots' in records.tables else 'TABLE'} snapshots RENAME TO written")
        ward.count("snapshots of no known admission", "FROM written ANTI JOIN admissions USING (visit_id)")
        ward.run(_SNAPSHOTS)
        ward.exclude("no label", "positive IS NULL")
        ward.exclude("no admission time", "admit_time IS NULL")
        examples.drop_snapshots(ward)
        examples.truncate(ward)
        examples.choose_moments(ward)
        unknown = ["note_time", *(criterion.column for criterion in outcome.criteria)]
        evidence = ", ".join(["NULL::INTEGER AS oasis", *(f"NULL::TIMESTAMP AS {column}" for column in unknown)])
        return Cohort(
            label_names=(label,),
            steps=examples.steps_table(ward, "observations"),
            examples=examples.examples_table(ward, {}),
            visits=examples.visits_table(ward, evidence),
            notes=None,
            flow=ward.flow,
            traits=examples.PAPER,
            remarks=(REMARK,),
            row_counts=ward.row_counts,
            missing=tuple(records.missing.values()),
        )
