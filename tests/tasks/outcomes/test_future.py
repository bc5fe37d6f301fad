"""Whatever happens after a prediction's time, the example is there and reads the same notes and events."""

import random
from datetime import timedelta

import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from bench.core.records import DISCHARGE_SUMMARY
from tests.tasks.outcomes.ward import START, Ward, notes_read

CODES = ("ICD10//I509", "ICD10//I10", "LOINC//2951-2")
WITHIN = '\nhorizon = "10 days"\nfirst = false\nfollow_up = "complete"\n'
TASKS = {
    "mortality": "mortality",
    "long-stay": "long-stay",
    "readmission": "readmission",
    "visit": f'index = "visit"{WITHIN}icd10 = ["I50"]',
    "midnight": f'index = "midnight"{WITHIN}labs = [{{ loinc = "2951-2", below = 125 }}]',
    "code": f'index = {{ icd10 = "I10" }}\nafter = "1 day"{WITHIN}death = true',
}


def after(draw, time, days):
    """A later time. A third are only dates, and a third fall within the hour."""
    later = time + timedelta(minutes=draw.randint(1, draw.choice([60, days * 1440, days * 1440])))
    return later.replace(hour=0, minute=0, second=0) + timedelta(1) if draw.random() < 0.3 else later


def end_stay(draw, patient, visit, time):
    """Give a stay a course from this time on, and return its discharge, or None if the patient does not leave alive."""
    end = after(draw, time, 14)
    for _ in range(4):
        written = after(draw, time, 4)
        category, stored = draw.choice(["nursing", DISCHARGE_SUMMARY]), draw.choice([None, after(draw, written, 2)])
        patient.note(written, f"note {draw.random()}", category, stored, visit_id=visit["visit_id"])
        patient.event(written, draw.choice(CODES), draw.randint(118, 140), stored, visit_id=visit["visit_id"])
    fate = draw.choice(["leaves", "leaves", "leaves", "dies", "stays"])
    visit |= {"discharge_time": None if fate == "stays" else end, "death_time": end if fate == "dies" else None}
    return end if fate == "leaves" else None


def live_on(draw, patient, time):
    while time and draw.random() < 0.7:
        time = after(draw, time, 20)
        patient.visit(time, None, elective=draw.random() < 0.2)
        time = end_stay(draw, patient, patient.rows["visits"][-1], time)
    if time and draw.random() < 0.3:
        patient.dies(after(draw, time, 20))


def with_another_future(draw, past, example, patient):
    """Copy what was known of the example's patient at its time, and draw the rest afresh."""
    time, own = example["time"], {"patient_id": patient.name}
    patient.visits, unfinished = 100, None
    stamps = {"notes": "chart_time", "events": "time", "visits": "admit_time", "patients": "death_time"}
    for table, stamp in stamps.items():
        for row in past.rows[table]:
            if row["patient_id"] == example["patient_id"] and max(row[stamp], row.get("store_time") or START) <= time:
                patient.rows[table].append(copy := row | own | {"visit_id": f"{patient.name}/{row['visit_id']}"})
                if table == "visits" and not (row["discharge_time"] and row["discharge_time"] <= time):
                    unfinished = copy
    live_on(draw, patient, end_stay(draw, patient, unfinished, time) if unfinished else time)


def inputs(cohort):
    """By patient and time: the notes and the events that the example reads."""
    events, found = pq.read_table(cohort.events.file()).to_pylist(), {}
    by_patient = {}
    for event in events:
        by_patient.setdefault(event["patient_id"], []).append((event["known"], event["code"], event["number"]))
    for example, notes in zip(cohort.examples.to_pylist(), notes_read(cohort), strict=True):
        known = [event for event in by_patient[example["patient_id"]] if event[0] <= example["until"]]
        found[example["patient_id"], example["time"]] = (notes, known), example["labels"]
    return found


@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=2, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 999))
def test_another_future_changes_no_input(tmp_path, task, seed):
    draw, real, changed = random.Random(seed), Ward(tmp_path), Ward(tmp_path)
    for number in range(40):
        live_on(draw, real[str(number)], START)
    cohort = real.cohort(TASKS[task])
    examples = cohort.examples.to_pylist()[:80]
    for number, example in enumerate(examples):
        with_another_future(draw, real, example, changed[str(number)])
    before, now = inputs(cohort), inputs(changed.cohort(TASKS[task]))

    flipped = 0
    for number, example in enumerate(examples):
        (read, label), (read_now, label_now) = (
            before[example["patient_id"], example["time"]],
            now[str(number), example["time"]],
        )
        assert read_now == read
        flipped += label != label_now
    assert flipped and any(notes for (notes, _), _ in before.values())
