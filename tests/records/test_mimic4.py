from datetime import datetime

import pytest

from bench.core.task import TaskOptions
from bench.records import read, recognise
from bench.tasks.hapi import PressureInjury

NOTES = "note_id,subject_id,hadm_id,charttime,storetime,text\n"
FILES = {
    "hosp/patients.csv": "subject_id,gender,anchor_age,anchor_year\n1,F,60,2148\n",
    "hosp/admissions.csv": "subject_id,hadm_id,admittime,dischtime,deathtime,admission_type,admission_location,"
    "insurance,race\n1,20,2150-03-01 08:00:00,2150-03-09 12:00:00,,URGENT,EMERGENCY ROOM,Other,ASIAN - CHINESE\n",
    "hosp/diagnoses_icd.csv": "subject_id,hadm_id,icd_code,icd_version\n1,20,L89153 ,10\n1,20,E8490,9\n",
    "icu/icustays.csv": "subject_id,hadm_id,stay_id,first_careunit,last_careunit,intime,outtime\n"
    "1,20,30,MICU,MICU,2150-03-01 09:00:00,2150-03-08 09:00:00\n",
    "icu/chartevents.csv": "subject_id,hadm_id,stay_id,charttime,itemid,value,valuenum\n"
    "1,20,30,2150-03-05 10:00:00,228813,Suspected deep tissue injury,\n",
}
NOTE_FILES = {
    "note/discharge.csv": NOTES + "1-DS-1,1,20,2150-03-09 00:00:00,2150-03-10 09:00:00,Went home.\n",
    "note/radiology.csv": NOTES + "1-RR-1,1,,2150-03-01 06:00:00,,Clear.\n1-RR-2,1,20,2150-03-03 06:00:00,,Edema.\n",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize("notes", ["iv", "iv/mimic-iv-note/2.2", "apart"])
def test_notes_may_lie_inside_or_apart(tmp_path, cache, notes):
    folders = [write(tmp_path / "iv", FILES), write(tmp_path / notes, NOTE_FILES)]
    [source] = recognise(folders if notes == "apart" else folders[:1])
    records = read(source, cache)
    database = records.connect("visits", "notes", "diagnoses")
    assert (source.kind, "notes" in records.missing) == ("mimic4", False)
    assert database.sql("SELECT age, birth_year FROM visits").fetchall() == [(62, 2088)]
    assert database.sql("SELECT code, version FROM diagnoses").fetchall() == [("L89153", 10), ("E8490", 9)]
    kinds = database.sql("SELECT category, date_only, count(DISTINCT note_id) FROM notes GROUP BY ALL ORDER BY 1")
    assert kinds.fetchall() == [("discharge summary", True, 1), ("radiology", False, 2)]


def test_one_flat_folder_is_not_taken_for_the_third_release(tmp_path):
    flat = {name.split("/")[1]: text for name, text in FILES.items()}
    assert recognise([write(tmp_path, flat)])[0].kind == "mimic4"


def test_the_hospital_tasks_read_radiology_and_say_so(tmp_path, cache):
    records = read(recognise([write(tmp_path / "iv", FILES | NOTE_FILES)])[0], cache)
    cohort = PressureInjury().build(records, TaskOptions())
    [visit] = cohort.visits.to_pylist()
    assert (visit["status"], visit["prediction_time"], visit["steps"]) == ("positive", datetime(2150, 3, 4), 2)
    assert "radiology reports alone" in cohort.remarks[0]
    assert not cohort.missing
