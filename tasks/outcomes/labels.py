"""Applies an outcome's rules to a source, in order: the candidates, who is eligible, the onsets and the follow-up."""

from dataclasses import dataclass, replace

import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.core.errors import UserError
from bench.core.records import DISCHARGE_SUMMARY, Records
from bench.core.task import TaskOptions

from ..common.availability import known_at
from ..common.exclusion import exclude
from ..common.rows import completed
from ..hospital.builder import CohortBuilder
from ..hospital.mentions import find_outcome
from . import follow_up
from .candidates import eligibility, make_candidates
from .matching import find_events
from .onsets import date_outcomes, exclusions, lab_role
from .question import Question
from .times import add_macros

TABLES = ("visits", "patients", "follow_up", "export_info")
"""Those that every outcome reads, where the source has them."""
LATE_SUMMARIES = "discharge summaries that were known only after the prediction"
_LATE_SUMMARIES = f"""
notes JOIN candidates USING (patient_id, visit_id)
WHERE category = '{DISCHARGE_SUMMARY}' AND reason IS NULL AND {known_at("chart_time")} > time
"""


@dataclass(frozen=True)
class OutcomeLabels:
    rows: pa.Table
    """As `follow_up.label_rows` gives them, in the order of `Cohort.visits`."""
    reasons: list[str]
    remarks: list[str]
    row_counts: dict[str, int]


def _exclude(database: DuckDBPyConnection, rules: dict[str, str]) -> list[str]:
    """Apply the rules in order, and return the reasons of those that removed a row."""
    return [reason for reason, rule in rules.items() if exclude(database, "candidates", reason, rule)]


def _count(database: DuckDBPyConnection, rows: str) -> int:
    return int(database.sql(f"SELECT count(*) FROM {rows}").fetchall()[0][0])


def _no_visits(records: Records) -> UserError:
    as_codes = "In MEDS or in a table of events, give them as the codes HOSPITAL_ADMISSION and HOSPITAL_DISCHARGE."
    remedy = f"Add {records.missing['visits']}." if "visits" in records.missing else as_codes
    return UserError("The outcome is asked at visits, and the data has none.", remedy)


def find_labels(question: Question, records: Records, options: TaskOptions, check_codes: bool) -> OutcomeLabels:
    roles = {"index": question.index_codes, "outcome": question.codes, "exclusion": question.exclude}
    roles |= {lab_role(place): lab.codes for place, lab in enumerate(question.labs)}
    if not any(roles.values()):  # then no file of events is read
        needed = {name: table for name, table in records.tables.items() if name in ("notes", *TABLES)}
        records = replace(records, tables=needed)
    matches = find_events(records, options, roles, check_codes)
    remarks, unused = list(matches.remarks), records.dropped("events", matches.selection)
    with records.connect("notes", *TABLES, events=matches.selection) as database:
        if question.index != "code" and not _count(database, "visits"):
            raise _no_visits(records)
        recorded = bool(_count(database, "follow_up"))
        add_macros(database)
        database.execute(f"CREATE TABLE matches AS {matches.query}")
        if question.reads_notes:
            database.execute("CREATE VIEW note_metadata AS SELECT note_id FROM notes")
            strict = replace(options, protocol="strict")
            find_outcome(CohortBuilder(records, strict, database, {"notes": None}, remarks=remarks), question.terms)

        make_candidates(database, question, predicting=bool(options.trained_on))
        reasons = _exclude(database, eligibility(question, recorded))
        date_outcomes(database, question, recorded)
        reasons += _exclude(database, exclusions(question))
        rows = completed(follow_up.label_rows(database, question, recorded))

        if question.admission == "non-elective" and not _count(database, "visits WHERE elective"):
            remarks.append("The source marks no admission as elective, so every next admission counts.")
        if question.index == "discharge" and (late := _count(database, _LATE_SUMMARIES)):
            unused[LATE_SUMMARIES] = late
            remarks.append(
                "A discharge summary that was known only after the prediction, or has only a date, is not read."
                " --protocol paper reads it, as published work does."
            )
    return OutcomeLabels(rows, reasons, [*question.remarks(), *follow_up.remarks(question, recorded), *remarks], unused)
