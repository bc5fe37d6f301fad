"""What `labelled_cohort` does for rows at exact times: `by_time`, `since`, discharge summaries and competing events."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench.core.task import TaskOptions
from bench.tasks.common.labelled import labelled_cohort
from bench.tasks.common.labels import at_horizon, weighted
from bench.tasks.common.rows import completed
from tests.handmade_mimic import Hospital, at


def read_at(hospital, admission, hours, since=None):
    row = {"patient_id": str(admission.patient), "visit_id": admission.id, "time": at(hours), "label:y": 1}
    hospital.write()
    rows = pa.Table.from_pylist([row | {"since": at(since)}])
    cohort = labelled_cohort(hospital.records(), TaskOptions(), rows, by_time=True)
    texts = {note["note_id"]: note["text"] for note in pq.read_table(cohort.notes).to_pylist()}
    spans = [(example["start"], example["stop"]) for example in cohort.examples.to_pylist()]
    return [
        texts[note] for start, stop in spans for step in cohort.steps["notes"].to_pylist()[start:stop] for note in step
    ]


def test_a_row_reads_from_its_since_to_its_time_whatever_the_visit(tmp_path):
    hospital = Hospital(tmp_path)
    stay = hospital.admit(noted=False).note(-30, "old").note(1, "own").note(5, "unlinked", linked=False)
    assert read_at(hospital, stay, 10) == ["old", "own", "unlinked"]
    assert read_at(hospital, stay, 10, since=1) == ["own", "unlinked"]
    assert read_at(hospital, stay, 10, since=6) == []


def test_a_row_at_midnight_reads_nothing_of_the_day_that_begins(tmp_path):
    hospital = Hospital(tmp_path)
    stay = hospital.admit(noted=False).note(-8, "first day").note(16, "second day")
    assert read_at(hospital, stay, 16) == ["first day"]


@pytest.mark.parametrize("linked", [True, False])
def test_a_discharge_summary_is_held_back_until_the_discharge(tmp_path, linked):
    hospital = Hospital(tmp_path)
    stay = hospital.admit(100, noted=False).note(1, "summary", "Discharge summary", linked=linked).note(2, "own")
    unfinished = hospital.admit(None, noted=False).note(1, "summary", "Discharge summary", linked=linked)
    assert read_at(hospital, stay, 99) == ["own"]
    assert read_at(hospital, stay, 100) == ["own", "summary"]
    assert read_at(hospital, unfinished, 10_000) == []


def test_with_competing_events_the_weighted_share_of_cases_is_the_aalen_johansen_risk():
    days, event, died = [1, 2, 3, 4, 20, 20], [0, 0, 0, 1, 0, 0], [True, False, False, False, False, False]
    rows = {"patient_id": list("abcdef"), "label:y": event, "days:y": days, "competing:y": died, "split": ["test"] * 6}
    options = TaskOptions(horizon=10)
    rows = weighted(at_horizon(completed(pa.table(rows)), options), options)
    assert rows["label:y"].to_pylist() == [0, None, None, 1, 0, 0]
    assert np.dot(rows["weight:y"], event) / 6 == pytest.approx(5 / 6 * 1 / 3)
