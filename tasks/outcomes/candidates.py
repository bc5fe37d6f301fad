"""The table `candidates`: a row for each time at which the question could be asked, and why it is not."""

from duckdb import DuckDBPyConnection

from ..common.availability import known_at
from .question import AT_THE_END, DURING_A_STAY, Question
from .times import interval

# A death that ended a visit has that visit's time for it, which is more exact than a date of death.
_PEOPLE = f"""
CREATE TABLE people AS
WITH contacts AS (
    SELECT patient_id, admit_time AS first, latest(greatest(admit_time, discharge_time)) AS last, death_time FROM visits
    UNION ALL SELECT patient_id, chart_time, {known_at("chart_time")}, NULL FROM notes
    UNION ALL SELECT patient_id, time, {known_at("time")}, NULL FROM matches WHERE role = 'index'
), seen AS (
    SELECT patient_id, min(first) AS first_contact, max(last) AS last_contact, min(death_time) AS in_hospital
    FROM contacts GROUP BY patient_id
)
SELECT patient_id, first_contact, last_contact, coalesce(in_hospital, patients.death_time) AS death,
    birth_time, sex AS own_sex, race AS own_race, (SELECT max(time) FROM export_info) AS exported
FROM seen LEFT JOIN patients USING (patient_id)
"""
# Periods of follow-up that touch or overlap are one.
_PERIODS = """
CREATE TABLE periods AS
WITH marked AS (
    SELECT *, (start_time <= max(end_time) OVER earlier) IS NOT TRUE AS begins FROM follow_up
    WINDOW earlier AS (
        PARTITION BY patient_id ORDER BY start_time, end_time ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)
SELECT patient_id, min(start_time) AS period_start, max(end_time) AS period_end
FROM (SELECT *, count_if(begins) OVER (PARTITION BY patient_id ORDER BY start_time) AS period FROM marked)
GROUP BY patient_id, period
"""
# A stay with no discharge goes on until the data ends, unless a later admission shows that its end was not recorded.
_VISITS = """(
    SELECT *, CASE WHEN discharge_time IS NULL AND admit_time = max(admit_time) OVER (PARTITION BY patient_id, kind)
        THEN coalesce(exported, last_contact) END AS still_there
    FROM visits JOIN people USING (patient_id) WHERE list_contains({kinds}, kind)
)"""
_AT_ADMISSION = f"SELECT *, admit_time AS index_time, later(admit_time, {{after}}) AS time FROM {_VISITS}"
# An outpatient visit with no end is taken to last until the end of its day.
_AT_THE_END = f"""
SELECT *, coalesce(discharge_time, if(kind = 'outpatient', admit_time::DATE, {{unfinished}})) AS index_time,
    later(latest(index_time), {{after}}) AS time
FROM {_VISITS}"""
_AT_MIDNIGHTS = f"""
SELECT *, admit_time AS index_time FROM (
    SELECT *, unnest(range(
        admit_time::DATE + INTERVAL 1 DAY,
        least(coalesce(discharge_time, still_there, admit_time), admit_time + INTERVAL 10 YEAR),
        INTERVAL 1 DAY
    )) AS time
    FROM {_VISITS}
) WHERE time >= later(admit_time, {{after}})"""
_AT_A_CODE = f"""
SELECT *, later(known, {{after}}) AS time, own_sex AS sex, own_race AS race,
    date_sub('month', birth_time, known) / 12 AS age, NULL::TIMESTAMP AS still_there
FROM (
    SELECT patient_id, {known_at("time")} AS known, min(greatest(time, store_time)) AS index_time
    FROM matches WHERE role = 'index' GROUP BY patient_id, known
    QUALIFY {{each}} OR known = min(known) OVER (PARTITION BY patient_id)
) JOIN people USING (patient_id)
UNION ALL BY NAME (FROM visits LIMIT 0)"""
_QUERIES = {"admission": _AT_ADMISSION, "midnight": _AT_MIDNIGHTS, "code": _AT_A_CODE}


def make_candidates(database: DuckDBPyConnection, question: Question, predicting: bool) -> None:
    """Each row has its `index_time`, the `time` of its prediction, and the columns of its visit, person and period.

    In `predict`, a stay that goes on is taken to end with the data, so that it has a risk before the patient leaves.
    """
    query = _QUERIES.get(question.index, _AT_THE_END).format(
        kinds=list(question.visits),
        after=interval(question.after),
        unfinished="still_there" if predicting else "NULL",
        each=all(code.key == "cohort" for code in question.index_codes),
    )
    database.execute(_PEOPLE)
    database.execute(_PERIODS)
    database.execute(f"""
        CREATE TABLE candidates AS
        SELECT c.*, period_start, period_end, coalesce(admit_time, index_time) AS start, row_number() OVER () AS row,
            NULL::VARCHAR AS reason
        FROM ({query}) c
        LEFT JOIN periods p ON c.patient_id = p.patient_id AND period_start <= time AND time < period_end
    """)


def eligibility(question: Question, recorded: bool) -> dict[str, str]:
    """Each reason to leave a row out, with its SQL condition. None looks past the row's `time`.

    `recorded` says whether the source has periods of follow-up.
    """
    in_stay, at_the_end = question.index in DURING_A_STAY, question.index in AT_THE_END
    observed = "period_start" if recorded else "first_contact"
    rules = {
        f"under {question.min_age or 0:g}, or of unknown age": (
            question.min_age and f"(age >= {question.min_age}) IS NOT TRUE"
        ),
        "the visit has no start, or ends before it": (
            question.index != "code" and "admit_time IS NULL OR latest(discharge_time) < admit_time"
        ),
        "not yet discharged": at_the_end and "time IS NULL",
        "no longer admitted": in_stay and "discharge_time <= time",
        "not alive": f"{'death_time IS NOT NULL' if at_the_end else 'death_time <= time'} OR latest(death) < time",
        "the data was exported earlier": "time > latest(exported)",
        "another visit ends at the same time": question.index == "visit"
        and """row IN (
            SELECT row FROM candidates WHERE reason IS NULL
            QUALIFY row_number() OVER (PARTITION BY patient_id, time ORDER BY admit_time, visit_id) > 1)""",
        "observed for less than the washout": (
            question.washout and f"({observed} <= index_time - {interval(question.washout)}) IS NOT TRUE"
        ),
        "an excluding code": question.exclude
        and f"""row IN (
            SELECT row FROM candidates c JOIN matches f USING (patient_id)
            WHERE role = 'exclusion' AND {known_at("f.time")} <= c.time)""",
    }
    return {reason: condition for reason, condition in rules.items() if isinstance(condition, str)}
