"""The cohort that a task builds for `predict`."""

from dataclasses import replace

import pytest

from bench.core.trained import as_trained
from tests.handmade_mimic import Hospital
from tests.records.own_data import build, refusal, save, texts_read

NOTES = """patient_id,time,category,text
a,2024-01-01 08:00,Nursing,morning
a,2024-01-01 20:00,Nursing,evening
a,2024-01-02 09:00,Discharge summary,summary
b,2024-01-02 09:00,Discharge summary,only a summary
"""
LABELS = "patient_id,time,aki,fall\na,2024-01-03,1,0\nb,2024-01-03,0,1\n"
WITHHELD = {"exclude_categories": ("discharge summary",)}


@pytest.fixture
def layout(tmp_path, cache):
    return build(save(tmp_path / "home", notes=NOTES, labels=LABELS), cache, **WITHHELD).layout()


def test_labels_come_in_the_trained_order_and_all_are_tested(layout, tmp_path, cache):
    folder = save(tmp_path / "new", notes=NOTES, labels="patient_id,time,split,Fall,x,AKI\na,2024-01-03,train,0,1,1\n")
    cohort = build(folder, cache, trained_on=layout, folds=5)
    assert (cohort.label_names, cohort.labels().tolist()) == (("aki", "fall"), [[1, 0]])
    assert (len(cohort.rows("test")), cohort.folds) == (1, 1)
    assert as_trained(cohort, layout) == cohort
    ignoring = as_trained(build(folder, cache), layout)
    assert ignoring.examples.equals(cohort.examples)


def test_a_patient_with_nothing_to_read_stays_with_a_reason(layout, tmp_path, cache):
    cohort = build(save(tmp_path / "new", notes=NOTES), cache, trained_on=layout, **WITHHELD)
    assert (texts_read(cohort), cohort.missing) == ([[["morning"]], [["morning"], ["evening"]]], ())
    assert cohort.visits.select(["patient_id", "reason"]).to_pylist()[-1] == {
        "patient_id": "b",
        "reason": "no notes to read",
    }


@pytest.mark.parametrize(
    ("notes", "said", "said_by_an_earlier_run"),
    [
        (NOTES.replace("Discharge summary", "NURSING"), None, None),
        (NOTES.replace("Discharge summary", "Discharge_Summary"), None, None),
        (NOTES.replace("Discharge summary", "D/C summ"), "training notes lacked", None),
        (NOTES.replace("Discharge summary", ""), "training notes lacked", None),
        (NOTES.replace("category", "kind"), "--column category=", "--column category="),
    ],
)
def test_withholding_must_be_applicable(notes, said, said_by_an_earlier_run, layout, tmp_path, cache):
    folder = save(tmp_path / "new", notes=notes)
    for trained, expected in ((layout, said), (replace(layout, categories=None), said_by_an_earlier_run)):
        if expected:
            message = refusal(folder, cache, trained_on=trained, **WITHHELD)
            assert expected in message and "summ'" not in message and "D/C" not in message
        else:
            assert len(build(folder, cache, trained_on=trained, **WITHHELD).examples) >= 2
    assert "nursing" not in str(layout).lower()


def test_a_daily_model_reads_days_without_summaries(layout, tmp_path, cache):
    daily = replace(layout, traits=replace(layout.traits, daily=True), window=96.0)
    cohort = build(save(tmp_path / "new", notes=NOTES), cache, trained_on=daily)
    [[step]] = texts_read(cohort)
    assert sorted(step) == ["evening", "morning"]
    assert [(str(row["time"]), row["window"]) for row in cohort.examples.to_pylist()] == [("2024-01-02 00:00:00", 96)]


def test_labels_without_times_are_scored_only_by_a_run_that_read_whole_records(layout, tmp_path, cache):
    folder = save(tmp_path / "new", notes=NOTES, labels="patient_id,aki,fall\na,1,0\n")
    assert "without labels" in refusal(folder, cache, trained_on=layout)
    earlier = replace(layout, categories=None, traits=replace(layout.traits, forecast=False))
    for options in ({"trained_on": earlier}, {"trained_on": layout, "whole_record": True}):
        assert len(texts_read(build(folder, cache, **options))[0]) == 3


def test_a_hospital_task_scores_every_midnight_with_or_without_its_evidence(tmp_path):
    hospital = Hospital(tmp_path)
    hospital.admit().ulcer(150)
    trained = hospital.cohort("hapi")
    scored = hospital.cohort("hapi", trained_on=trained.layout())
    assert (len(trained.examples), len(scored.rows("test")), scored.label_names) == (1, 4, ("hapi",))
    (hospital.folder / "CHARTEVENTS.csv").unlink()
    hospital.write = lambda: None
    unlabelled = hospital.cohort("hapi", trained_on=trained.layout())
    assert (unlabelled.label_names, unlabelled.missing) == ((), ()) and len(unlabelled.examples) > 4
