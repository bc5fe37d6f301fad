"""Each candidate's label: the outcome within the horizon, a negative, or censored for want of follow-up."""

import pyarrow as pa
from duckdb import DuckDBPyConnection

from ..common.groups import SUBGROUPS, group
from .question import AT_THE_END, Question
from .times import interval

_LABELS = """
WITH followed AS (
    SELECT *, coalesce(later(time, {horizon}), 'infinity') AS deadline, {until} AS followed_until,
        coalesce(onset <= deadline, false) AS happened,
        coalesce(NOT happened AND end_of_life <= deadline, false) AS died_first
    FROM candidates
)
SELECT patient_id, visit_id, time, reason, start - {lookback} AS since, {label_time} AS label_time,
    CASE WHEN reason IS NOT NULL THEN NULL WHEN happened THEN true
         WHEN died_first OR followed_until >= deadline THEN false END AS label,
    CASE WHEN happened THEN least(days_between(time, onset), {days})
         WHEN died_first THEN least(greatest(days_between(time, end_of_life), 0), {days})
         WHEN followed_until >= deadline THEN {days} + 1
         ELSE greatest(days_between(time, followed_until), 0) END AS days,
    if(happened AND reason IS NULL, as_stamped(onset), NULL) AS event_time, died_first, site, {subgroups}
FROM followed
"""


def _followed_until(question: Question, recorded: bool) -> str:
    """The SQL for the time up to which an outcome would have been seen."""
    if question.follow_up == "discharge":
        return "if(discharge_time IS NULL, coalesce(still_there, time), 'infinity')"
    assumed = "last_contact + INTERVAL 1 SECOND" if question.follow_up == "last contact" else "'infinity'::TIMESTAMP"
    until = "coalesce(period_end, time)" if recorded else f"least({assumed}, latest(exported))"
    # `predict` scores a visit that goes on as if it ended with the data, and nothing is known of what comes after.
    return f"if(index_time = still_there, time, {until})" if question.index in AT_THE_END else until


def remarks(question: Question, recorded: bool) -> list[str]:
    if question.follow_up == "discharge":
        return ["Only an outcome in the same admission counts. A stay that has not ended may have no label yet."]
    if recorded:
        return ["Follow-up ends with the patient's observation period."]
    if question.follow_up == "last contact":
        return ["The source does not record follow-up, so it ends with the patient's last visit or note."]
    return ["The source does not record follow-up, so a patient in whom no outcome was seen is a negative."]


def label_rows(database: DuckDBPyConnection, question: Question, recorded: bool) -> pa.Table:
    """A row for each candidate. Its `label` is null if it is excluded or censored, and `days` is as in `days:NAME`."""
    query = _LABELS.format(
        horizon=interval(question.horizon),
        days=f"{question.horizon.total_seconds() / 86400!r}::DOUBLE" if question.horizon else "NULL::DOUBLE",
        until=_followed_until(question, recorded),
        lookback=interval(question.lookback),
        label_time="NULL::TIMESTAMP" if question.horizon else "coalesce(latest(discharge_time), last_contact)",
        subgroups=", ".join(f"{group(name)} AS {name}" for name in SUBGROUPS),
    )
    return database.sql(query).to_arrow_table()
