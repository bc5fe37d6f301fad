"""When the outcome happened to each patient, and so to each candidate: before its prediction, or after it."""

from duckdb import DuckDBPyConnection

from .question import AT_THE_END, Question
from .times import interval

DEATH_AFTER_PERIOD = "INTERVAL 30 DAY"
"""An observation period often ends with the last record, so a death that comes this soon after it still counts."""
# A diagnosis is made when it is recorded, whatever onset it states. A lab's value held when its sample was drawn.
_CODES = """
SELECT patient_id, visit_id, greatest(time, store_time) AS stamp, 'code' AS kind FROM matches WHERE role = 'outcome'
"""
_LAB = "SELECT patient_id, visit_id, time, 'finding' FROM matches WHERE role = '{role}' AND ({past})"
_NOTES = """
SELECT patient_id, visit_id, chart_time, 'finding' FROM notes SEMI JOIN (FROM mentions WHERE affirmed) USING (note_id)
"""
_ADMISSIONS = "SELECT patient_id, visit_id, admit_time, 'admission' FROM visits WHERE kind = 'inpatient'"
# What is recorded in a row's own visit is in the past once that visit has ended. Of earlier admissions, only one that
# began after the index excludes a row.
_AROUND = """
CREATE TABLE around AS
WITH paired AS (
    SELECT row, earliest(stamp) AS onset, (o.visit_id = c.visit_id) IS TRUE AS own,
        onset <= time OR (own AND {at_the_end}) AS before,
        if(o.kind = 'admission', latest(stamp) > index_time, {first} OR own OR latest(stamp) >= {since}) AS excludes,
        {counts} AS counts
    FROM candidates c JOIN ({onsets}) o USING (patient_id) WHERE reason IS NULL AND NOT (own AND o.kind = 'admission')
)
SELECT row, bool_or(before AND excludes) AS already, min(onset) FILTER (NOT before AND counts) AS next
FROM paired GROUP BY row
"""


def lab_role(place: int) -> str:
    return f"lab {place + 1}"


def _onsets(question: Question) -> str:
    queries = [_CODES, *(_LAB.format(role=lab_role(at), past=lab.past) for at, lab in enumerate(question.labs))]
    queries += [_NOTES] if question.reads_notes else []
    if question.admission:
        queries.append(_ADMISSIONS + (" AND elective IS NOT TRUE" if question.admission == "non-elective" else ""))
    return " UNION ALL ".join(queries)


def _counts(question: Question, recorded: bool) -> str:
    """The SQL condition that a later onset falls within the row's follow-up.

    Past an observation period it does not: to keep those cases, while others are censored, would overstate the risk.
    """
    if question.follow_up == "discharge":
        return "own OR coalesce(onset <= latest(discharge_time), still_there IS NOT NULL)"
    return "onset < period_end" if recorded else "true"


def date_outcomes(database: DuckDBPyConnection, question: Question, recorded: bool) -> None:
    """Add to `candidates` whether the outcome had `already` happened, its next `onset`, and any `end_of_life`.

    `recorded` says whether the source has periods of follow-up.
    """
    death = f"if(death < period_end + {DEATH_AFTER_PERIOD}, death, NULL)" if recorded else "death"
    death = "death_time" if question.follow_up == "discharge" else death
    database.execute(
        _AROUND.format(
            onsets=_onsets(question),
            at_the_end=question.index in AT_THE_END,
            first=question.first,
            since=f"least(start, index_time - {interval(question.washout)})",
            counts=_counts(question, recorded),
        )
    )
    database.execute(f"""
        CREATE OR REPLACE TABLE candidates AS
        SELECT candidates.*, earliest({death}) AS end_of_life,
            later(admit_time, {interval(question.stay_over)}) AS long_from,
            if(coalesce(discharge_time, still_there) > long_from, long_from, NULL) AS long_stay,
            least(next, long_stay, if({question.death}, end_of_life, NULL)) AS onset,
            already OR long_from <= time OR onset <= time AS already
        FROM candidates LEFT JOIN around USING (row)
    """)


def exclusions(question: Question) -> dict[str, str]:
    """The reasons that the outcome gives to leave a row out. Only the gap looks past the row's `time`."""
    rules = {"the outcome had already happened": "candidates.already"}
    return rules | (
        {"the outcome came within the gap": f"onset <= later(time, {interval(question.gap)})"} if question.gap else {}
    )
