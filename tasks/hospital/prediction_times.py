"""When each admission is asked about: from snapshots and event times to steps and prediction times."""

from .builder import CohortBuilder

LEAD = "INTERVAL 24 HOUR"
HORIZON_HOURS = 96
HORIZON = f"INTERVAL {HORIZON_HOURS} HOUR"
ACQUIRED_HOURS = 48
ACQUIRED = f"admit_time + INTERVAL {ACQUIRED_HOURS} HOUR"
"""From this time on, onset is hospital-acquired."""
DEFAULT_STEPS = 7
FEWEST_OBSERVATIONS = 10


def most_steps(builder: CohortBuilder) -> int:
    return builder.options.max_steps or DEFAULT_STEPS


def drop_snapshots(builder: CohortBuilder) -> None:
    """The two filters of CANTRIP's loader that remove snapshots. They need the column `distinct_observations`."""
    rules = {
        f"snapshots with under {FEWEST_OBSERVATIONS} observations": f"distinct_observations < {FEWEST_OBSERVATIONS}",
        "snapshots over 24 h before admission": f"time < admit_time - {LEAD}",
    }
    for cause, condition in rules.items():
        rows = f"FROM snapshots USING admissions WHERE snapshots.visit_id = admissions.visit_id AND {condition}"
        if removed := builder.number(f"DELETE {rows} AND reason IS NULL"):
            builder.row_counts[cause] = removed


def find_last_snapshots(builder: CohortBuilder) -> None:
    """Find the prediction time of each remaining admission that has an event time, and exclude those with none."""
    usable = f"""FROM snapshots JOIN admissions USING (visit_id)
        WHERE reason IS NULL AND time <= event_time - {LEAD} GROUP BY visit_id"""
    builder.add_column("prediction_time", "TIMESTAMP", f"SELECT visit_id, max(time) AS value {usable}")
    builder.add_column("usable", "INTEGER", f"SELECT visit_id, count(*) AS value {usable}")
    rules = {}
    if not builder.strict:
        late = f"visit_id IN (SELECT visit_id {usable} HAVING bool_and(time >= admit_time + {HORIZON}))"
        rules = {
            "event within 48 h of admission": f"event_time <= {ACQUIRED}",
            "fewer than three snapshots": "coalesce(usable, 0) < 3",
            "first snapshot 96 h or more after admission": late,
        }
    rules["no snapshot 24 to 96 h before the event"] = f"(prediction_time >= event_time - {HORIZON}) IS NOT TRUE"
    for reason, condition in rules.items():
        builder.exclude(reason, f"event_time IS NOT NULL AND {condition}")


def choose_prediction_times(builder: CohortBuilder) -> None:
    """Make `steps`, the snapshots of the remaining admissions, and `prediction_times`, a row for each example."""
    options = builder.options
    always = options.train_on == "midnights" or (builder.strict and options.trained_on)
    every_midnight = "true" if always else f"{builder.strict} AND split != 'train'"
    builder.run(f"""
        CREATE TABLE steps AS
        SELECT snapshots.*, patient_id, visit_id AS episode,
            greatest(0, epoch(time - admit_time) / 3600)::DOUBLE AS hours,
            row_number() OVER (PARTITION BY visit_id ORDER BY time, day) AS place,
            if({every_midnight},
                time >= admit_time + {LEAD} AND time + {LEAD} <= if(positive, event_time, discharge_time),
                place = usable) AS is_example
        FROM snapshots JOIN admissions USING (visit_id) WHERE reason IS NULL
    """)
    builder.run(f"""
        CREATE VIEW prediction_times AS
        SELECT admissions.*, episode, place, time,
            {HORIZON_HOURS if builder.strict else "epoch(event_time - time) / 3600"}::DOUBLE AS ahead,
            positive AND event_time <= time + {HORIZON} AS label
        FROM steps JOIN admissions USING (visit_id) WHERE is_example
    """)
