"""What `strict` promises of any hospital, and the simulation that shows why it is the default."""

import random
from datetime import timedelta

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from bench.core.task import TaskOptions
from bench.tasks.haaki import KidneyInjury
from tests.handmade_mimic import ROUTINE, Hospital, at


def chaotic_hospital(root, seed):
    """Patients with several admissions, and notes that tie, lack a time or an id, or are stored days late."""
    hospital, dice = Hospital(root), random.Random(seed)
    for _ in range(25):
        patient = None
        for _ in range(dice.randint(1, 3)):
            hours = dice.randint(30, 240)
            admission = hospital.admit(hours, sex=dice.choice("FM"), patient=patient, noted=False)
            patient = admission.patient
            for number in range(hours // 8):
                hour = 8 * dice.randint(-4, hours // 8 + 1)
                admission.note(
                    hour,
                    dice.choices([f"Cough {number}.", "Renal failure."], [50, 1])[0],
                    dice.choices(["Nursing", "Discharge summary"], [9, 1])[0],
                    stored=dice.choice([None, hour - 2, hour + 8, hour + 50]),
                    date_only=dice.random() < 0.2,
                    linked=dice.random() < 0.9,
                )
            admission.chart(1, 763, 60).chart(1, 763, 90).chart(2, 211, dice.randint(60, 140))
            for hour in range(0, hours, 12):
                admission.lab(hour, 50912, dice.choices([1.0, 1.5], [30, 1])[0]).urine(hour, dice.randint(350, 900))
    return hospital


def content(cohort):
    texts = {row["note_id"]: row["text"] for row in pq.read_table(cohort.notes).to_pylist()}
    steps = [row | {"notes": [texts[note] for note in row["notes"]]} for row in cohort.steps.to_pylist()]
    return steps, cohort.examples.to_pylist(), cohort.visits.to_pylist(), cohort.flow, cohort.row_counts


@settings(max_examples=3)
@given(seed=st.integers(0, 10**6), train_on=st.sampled_from(["admissions", "midnights"]))
def test_no_patient_is_in_two_splits_and_no_note_is_read_before_it_is_available(tmp_path_factory, seed, train_on):
    cohort = chaotic_hospital(tmp_path_factory.mktemp("leaks"), seed).cohort("haaki", train_on=train_on)
    notes = {row["note_id"]: row for row in pq.read_table(cohort.notes).to_pylist()}
    steps, splits = cohort.steps["notes"].to_pylist(), {}
    assert len(cohort.examples) > 10
    for example in cohort.examples.to_pylist():
        assert splits.setdefault(example["patient_id"], example["split"]) == example["split"]
        assert example["start"] < example["stop"]
        for note in (notes[note] for step in steps[example["start"] : example["stop"]] for note in step):
            assert note["chart_time"] + timedelta(days=note["date_only"]) <= example["time"]
            assert (note["store_time"] or example["time"]) <= example["time"]
            assert note["patient_id"] == example["patient_id"] and note["category"] != "discharge summary"


@settings(max_examples=2)
@given(seed=st.integers(0, 10**6))
def test_row_order_and_header_case_change_nothing(tmp_path_factory, seed):
    hospital = chaotic_hospital(tmp_path_factory.mktemp("order"), seed)
    before = content(hospital.cohort("haaki"))
    for rows in hospital.rows.values():
        random.Random(seed).shuffle(rows)
    for file in hospital.write().iterdir():
        header, rest = file.read_text().split("\n", 1)
        file.write_text(f"{header.title()}\n{rest}")
    assert content(KidneyInjury().build(hospital.records(), TaskOptions())) == before


def test_a_hint_of_the_discharge_date_scores_far_lower_under_strict(tmp_path):
    """Everyone has the same hazard each day, so no note could truly forecast onset. The hint is the hours left."""
    hospital, dice, discharges = Hospital(tmp_path), np.random.default_rng(0), {}
    for _ in range(3000):
        stay, onset = 48 + dice.gamma(1.5, 100), 48 + dice.exponential(600)
        admission = hospital.admit(stay, noted=False)
        for hour in range(2, int(stay), 24):
            admission.note(hour, ROUTINE)
        if onset < stay:
            admission.ulcer(onset)
        discharges[admission.id] = at(stay)

    def auroc(protocol):
        rows = [
            row for row in hospital.cohort("hapi", protocol=protocol).examples.to_pylist() if row["split"] != "train"
        ]
        left = [
            [(discharges[r["visit_id"]] - r["time"]).total_seconds() for r in rows if r["labels"] == [y]]
            for y in (1, 0)
        ]
        return mannwhitneyu(*left).statistic / len(left[0]) / len(left[1])

    paper, strict = auroc("paper"), auroc("strict")
    print(f"AUROC of the hint: paper {paper:.2f}, strict {strict:.2f}")
    assert paper > 0.72 and strict == pytest.approx(0.57, abs=0.06) and paper - strict > 0.12
