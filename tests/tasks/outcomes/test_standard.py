"""`mortality`, `long-stay` and `readmission`, at the edges of their definitions."""

import csv
from datetime import datetime

import pytest

from bench import records
from bench.core.registry import TASKS
from bench.core.task import TaskOptions
from tests.tasks.outcomes.ward import DAY, Ward, at, notes_read, on, outcomes

SECOND = 1 / 3600


@pytest.fixture
def ward(tmp_path):
    return Ward(tmp_path)


def test_mortality(ward):
    ward["leaves at 48 h"].visit(0, 48)
    ward["stays a second more"].visit(0, 48 + SECOND)
    ward["dies at 48 h"].visit(0, 50, died=48)
    ward["dies"].visit(0, 100, died=100)
    ward["dies on a date"].visit(0, on(3), died=on(3))
    ward["may have left"].visit(0, on(2))
    ward["dies at home"].visit(0, 100).dies(on(5))
    ward["dies next time"].visit(0, 100).visit(200, 300, died=300)
    ward["is 17"].visit(0, 100, age=17.9)
    ward["is still there"].visit(0, None)
    ward["is an outpatient"].visit(0, 100, "outpatient")
    assert outcomes(ward.cohort("mortality")) == {
        "leaves at 48 h": "no longer admitted",
        "stays a second more": "negative",
        "dies at 48 h": "not alive",
        "dies": "positive",
        "dies on a date": "positive",
        "may have left": "no longer admitted",
        "dies at home": "negative",
        "dies next time": "negative",
        "is 17": "under 18, or of unknown age",
        "is still there": "censored",
    }


def test_long_stay(ward):
    ward.exported(20 * DAY)
    ward["one day"].visit(0, DAY)
    ward["seven days"].visit(0, 7 * DAY)
    ward["a second more"].visit(0, 7 * DAY + SECOND)
    ward["seven by dates"].visit(on(0), on(7))
    ward["eight by dates"].visit(on(0), on(8))
    ward["dies early"].visit(0, 100, died=100)
    ward["dies late"].visit(0, 200, died=200)
    ward["there for 20 days"].visit(0, None)
    ward["there for 5 days"].visit(15 * DAY, None)
    ward["there for 5 hours"].visit(20 * DAY - 5, None)
    ward["discharge not recorded"].visit(0, None).visit(10 * DAY, 12 * DAY)
    assert outcomes(ward.cohort("long-stay")) == {
        "one day": "no longer admitted",
        "seven days": "negative",
        "a second more": "positive",
        "seven by dates": "negative",
        "eight by dates": "positive",
        "dies early": "negative, died first",
        "dies late": "positive",
        "there for 20 days": "positive",
        "there for 5 days": "censored",
        "there for 5 hours": "the data was exported earlier",
        "discharge not recorded": "censored",
    }


def test_hours_are_real_hours_when_the_clocks_change(ward):
    ward.exported(zone="Europe/Berlin")
    ward["47.5 hours"].visit(datetime(2024, 3, 30, 8), datetime(2024, 4, 1, 8, 30))
    ward["48.5 hours"].visit(datetime(2024, 10, 26, 8), datetime(2024, 10, 28, 7, 30))
    assert outcomes(ward.cohort("mortality")) == {"47.5 hours": "no longer admitted", "48.5 hours": "negative"}


def test_readmission(ward):
    def back(name, hours, **how):
        return ward[name].visit(-50, 0).visit(hours, hours + 30, **how)

    back("within the hour", 0.5)
    back("at 30 days", 30 * DAY)
    back("a second later", 30 * DAY + SECOND)
    back("elective", DAY, elective=True)
    back("elective, then not", DAY, elective=True).visit(9 * DAY, 10 * DAY, elective=False)
    back("emergency room", DAY, kind="emergency")
    back("dies after the return", DAY, died=DAY + 30)
    ward["dies at home"].visit(-50, 0).dies(on(3))
    ward["dies later that day"].visit(-50, 0).dies(on(0))
    ward["dies in hospital"].visit(-50, 0, died=0)
    ward["day 30 by dates"].visit(on(-2), on(0)).visit(on(30), on(32))
    ward["day 31 by dates"].visit(on(-2), on(0)).visit(on(31), on(32))
    ward["same date"].visit(on(-2), on(0)).visit(on(0), on(2))
    ward["still there"].visit(0, None)
    assert outcomes(ward.cohort("readmission")) == {
        "within the hour": "positive",
        "at 30 days": "positive",
        "a second later": "negative",
        "elective": "negative",
        "elective, then not": "positive",
        "emergency room": "negative",
        "dies after the return": "positive",
        "dies at home": "negative, died first",
        "dies later that day": "negative, died first",
        "dies in hospital": "not alive",
        "day 30 by dates": "positive",
        "day 31 by dates": "negative",
        "same date": "the outcome had already happened",
        "still there": "not yet discharged",
    }


def test_recorded_follow_up_censors_and_the_others_stand_for_the_censored(ward):
    for number in range(20):
        ward[f"followed {number}"].visit(-50, 0).observed(on(-9), on(99))
    ward["lost"].visit(-50, 0).observed(on(-9), on(10))
    ward["back"].visit(-50, 0).visit(DAY, 99 * DAY, died=99 * DAY).observed(on(-9), on(10))
    ward["back when not observed"].visit(-50, 0).visit(20 * DAY, None).observed(on(-9), on(10))
    ward["two periods"].visit(-50, 0).observed(on(-9), on(10)).observed(on(10), on(99))
    ward["a break"].visit(-50, 0).observed(on(-9), on(10)).observed(on(11), on(99))
    cohort = ward.cohort("readmission")
    assert {name: status for name, status in outcomes(cohort).items() if status != "negative"} == {
        "lost": "censored",
        "back": "positive",
        "back when not observed": "censored",
        "a break": "censored",
    }
    assert cohort.visits["readmission"].null_count == 3 + 2  # and the two later stays
    weights = cohort.label_weights()
    assert (weights == 0).sum() == 3 and weights.sum() == pytest.approx(len(weights))


@pytest.mark.parametrize(("task", "discharge"), [("readmission", 0), ("mortality", None)])
def test_data_that_ends_too_soon_has_its_rows_and_cannot_be_trained_on(ward, task, discharge):
    ward.exported(DAY)
    ward["a"].visit(-50, discharge)
    cohort = ward.cohort(task)
    assert outcomes(cohort) == {"a": "censored"} and "are followed until" in cohort.missing[0]


def test_which_notes_each_reads(ward):
    patient = ward["a"].visit(-900, -800).note(-850, "earlier stay").visit(0, 200).note(-3, "emergency room")
    patient.note(24, "24 h").note(40, "signed late", stored=49).note(48, "48 h").note(on(2), "that date")
    patient.note(1, "early draft", "discharge summary").note(on(8), "summary", "discharge summary", date_only=True)
    patient.note(201, "after discharge")
    so_far = ["emergency room", "24 h", "48 h", "signed late", "that date"]
    assert notes_read(ward.cohort("long-stay"))[-1] == so_far[:2]
    assert notes_read(ward.cohort("mortality"))[-1] == so_far[:3]
    strict, paper = ward.cohort("readmission"), ward.cohort("readmission", protocol="paper")
    assert notes_read(strict)[-1] == [*so_far, "early draft"] and "--protocol paper" in " ".join(strict.remarks)
    assert set(notes_read(paper)[-1]) == {*so_far, "early draft", "summary"}
    assert strict.examples["time"] == paper.examples["time"]


@pytest.mark.parametrize(("task", "hours"), [("long-stay", 24), ("mortality", 48), ("readmission", 60)])
def test_a_patient_who_is_still_admitted_is_scored_and_has_no_label(ward, task, hours):
    ward["trained"].visit(0, 100).note(1, "well")
    layout = ward.cohort(task).layout()
    ward.rows["visits"].clear()
    ward["new"].visit(0, None).note(60, "better")
    cohort = ward.cohort(task, trained_on=layout)
    assert cohort.examples["time"].to_pylist() == [at(hours)] and not cohort.label_names and not cohort.missing


@pytest.mark.parametrize("task", ["mortality", "long-stay", "readmission"])
def test_the_labels_of_the_mimic_iii_demo(task, shared, cache):
    [source], column = records.recognise([shared / "data/mimic-iii-demo"]), task.replace("-", "_")
    visits = TASKS.find(task).load()().build(records.read(source, cache), TaskOptions()).visits
    with (shared / "expected/mimic3_demo_outcomes.csv").open() as file:
        expected = {row["visit_id"]: int(row[column]) if row[column] else None for row in csv.DictReader(file)}
    assert {row["visit_id"]: row[column] for row in visits.to_pylist()} == expected


def test_a_later_stay_s_outcome_is_not_that_of_a_stay_whose_discharge_was_never_recorded(ward):
    ward["a"].visit(0, None).visit(900, 1000).event(950, "ICD10//A41")
    ward["b"].visit(0, 100).event(50, "ICD10//A41")
    task = 'index = "admission"\nafter = "24 h"\nfollow_up = "discharge"\nicd10 = ["A41"]'
    assert outcomes(ward.cohort(task)) == {"a": "censored", "b": "positive"}


def test_an_old_stay_with_no_discharge_does_not_hide_later_summaries(ward):
    patient = ward["a"].visit(-9000, None).visit(0, 200).note(190, "summary", "discharge summary", visit_id=None)
    patient.visit(5000, 5100)
    assert notes_read(ward.cohort("readmission"))[0] == ["summary"]


def test_a_death_long_after_the_observation_period_is_censored_as_survivors_are(ward):
    for name, death in {"soon": 110 * DAY, "long after": 200 * DAY, "alive": None}.items():
        ward[name].visit(0, 100).note(1, "seen").observed(0, 100 * DAY).dies(death)
    found = outcomes(ward.cohort('index = "discharge"\ndeath = true\nhorizon = "365 days"'))
    assert found == {"soon": "positive", "long after": "censored", "alive": "censored"}
