"""From snapshots and event times to steps and examples."""

from collections.abc import Mapping

import pyarrow as pa

from bench.core.traits import Traits
from bench.utils.columns import with_column

from .ward import Ward

LEAD = "INTERVAL 24 HOUR"
HORIZON_HOURS = 96
HORIZON = f"INTERVAL {HORIZON_HOURS} HOUR"
ACQUIRED = "admit_time + INTERVAL 48 HOUR"
"""From this time on, onset is hospital-acquired."""
DEFAULT_STEPS = 7
FEWEST_OBSERVATIONS = 10

STRICT = Traits("strict", forecast=True, daily=True)
PAPER = Traits("paper", forecast=True, daily=True, positive_vocabulary=True, class_weights=True, max_observations=500)


def most_steps(ward: Ward) -> int:
    return ward.options.max_steps or DEFAULT_STEPS


def drop_snapshots(ward: Ward) -> None:
    """The two filters of CANTRIP's loader that remove snapshots. They need the column `distinct_observations`."""
    rules = {
        f"snapshots with under {FEWEST_OBSERVATIONS} observations": f"distinct_observations < {FEWEST_OBSERVATIONS}",
        "snapshots over 24 h before admission": f"time < admit_time - {LEAD}",
    }
    for cause, condition in rules.items():
        rows = f"FROM snapshots USING admissions WHERE snapshots.visit_id = admissions.visit_id AND {condition}"
        if removed := ward.number(f"DELETE {rows} AND reason IS NULL"):
            ward.row_counts[cause] = removed


def truncate(ward: Ward) -> None:
    """Find the prediction time of each remaining admission that has an event time, and exclude those with none."""
    usable = f"""FROM snapshots JOIN admissions USING (visit_id)
        WHERE reason IS NULL AND time <= event_time - {LEAD} GROUP BY visit_id"""
    ward.add("prediction_time", "TIMESTAMP", f"SELECT visit_id, max(time) AS value {usable}")
    ward.add("usable", "INTEGER", f"SELECT visit_id, count(*) AS value {usable}")
    rules = {}
    if not ward.strict:
        late = f"visit_id IN (SELECT visit_id {usable} HAVING bool_and(time >= admit_time + {HORIZON}))"
        rules = {
            "event within 48 h of admission": f"event_time <= {ACQUIRED}",
            "fewer than three snapshots": "coalesce(usable, 0) < 3",
            "first snapshot 96 h or more after admission": late,
        }
    rules["no snapshot 24 to 96 h before the event"] = f"(prediction_time >= event_time - {HORIZON}) IS NOT TRUE"
    for reason, condition in rules.items():
        ward.exclude(reason, f"event_time IS NOT NULL AND {condition}")


def choose_moments(ward: Ward) -> None:
    """Make `steps`, the snapshots up to each admission's last example, and `moments`, the examples."""
    daily = "true" if ward.options.train_on == "midnights" else f"{ward.strict} AND split != 'train'"
    ward.run(f"""
        CREATE TABLE numbered AS
        SELECT snapshots.*, patient_id, greatest(0, epoch(time - admit_time) / 3600)::DOUBLE AS hours,
            row_number() OVER (PARTITION BY visit_id ORDER BY time, day) AS place,
            if({daily},
                time >= admit_time + {LEAD} AND time + {LEAD} <= if(positive, event_time, discharge_time),
                place = usable) AS is_example
        FROM snapshots JOIN admissions USING (visit_id) WHERE reason IS NULL
    """)
    ward.run("""
        CREATE TABLE steps AS
        SELECT *, (dense_rank() OVER (ORDER BY patient_id, visit_id) - 1)::INTEGER AS timeline,
            row_number() OVER (ORDER BY patient_id, visit_id, place) AS stop
        FROM (FROM numbered QUALIFY place <= max(if(is_example, place, 0)) OVER (PARTITION BY visit_id))
    """)
    ward.run(f"""
        CREATE VIEW moments AS
        SELECT admissions.*, stop - least(place, {most_steps(ward)}) AS start, stop, time,
            {HORIZON_HOURS if ward.strict else "epoch(event_time - time) / 3600"}::DOUBLE AS ahead,
            positive AND event_time <= time + {HORIZON} AS label
        FROM steps JOIN admissions USING (visit_id) WHERE is_example
    """)


def steps_table(ward: Ward, content: str) -> pa.Table:
    return ward.table(f"SELECT timeline, patient_id, time, hours, {content} FROM steps ORDER BY stop")


def examples_table(ward: Ward, columns: Mapping[str, str]) -> pa.Table:
    """The examples, with further columns given as SQL over `moments`."""
    further = "".join(f', {sql} AS "{name}"' for name, sql in columns.items())
    examples = ward.table(f"""
        SELECT start, stop, ahead AS window, patient_id, visit_id, time, split, label::TINYINT AS labels {further}
        FROM moments ORDER BY stop
    """)
    labels = pa.FixedSizeListArray.from_arrays(examples["labels"].combine_chunks(), 1)
    return with_column(examples, "labels", labels)


def visits_table(ward: Ward, evidence: str) -> pa.Table:
    """The rows of `cohort --csv`. A drawn time is shown only for an admission that stays in."""
    return ward.table(f"""
        SELECT patient_id, visit_id,
            CASE WHEN reason IS NOT NULL THEN 'excluded' WHEN positive THEN 'positive' ELSE 'negative' END AS status,
            reason, if(reason IS NULL, split, NULL) AS split,
            if(reason IS NULL OR positive, event_time, NULL) AS event_time,
            if(reason IS NULL, prediction_time, NULL) AS prediction_time,
            if(reason IS NULL, least(usable, {most_steps(ward)}), NULL) AS steps, {evidence}
        FROM admissions ORDER BY length(patient_id), patient_id, length(visit_id), visit_id
    """)
