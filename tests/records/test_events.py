from datetime import datetime

import pytest

from bench.records import read, recognise
from tests.handmade_mimic import Hospital, at
from tests.records.test_mimic4 import FILES, write


@pytest.fixture
def hospital(tmp_path):
    hospital = Hospital(tmp_path)
    hospital.admit(hours=100).code("5849").code("58381").code("0389").lab(1, 50912, 1.5).lab(2, 51222, 9)
    hospital.write()
    return hospital


def events(records, *tables, **codes):
    return (
        records.connect(*tables, **codes).sql("SELECT code, time, store_time, number FROM events ORDER BY 1").fetchall()
    )


def test_labs_and_diagnoses_are_events_and_a_diagnosis_is_known_at_discharge(hospital):
    assert events(hospital.records(), "events") == [
        *((f"ICD9//{code}", at(100), at(100), None) for code in ("0389", "58381", "5849")),
        ("LAB//50912", at(1), None, 1.5),
        ("LAB//51222", at(2), None, 9),
    ]


@pytest.mark.parametrize(
    ("asked", "found"),
    [
        (["LAB//50912"], ["LAB//50912"]),
        (["LAB//509*", "ICD9//5849"], ["ICD9//5849", "LAB//50912"]),
        (["ICD9//58*"], ["ICD9//58381", "ICD9//5849"]),
        (["L*"], ["LAB//50912", "LAB//51222"]),
        (["ICD9//584", "LAB//5091.", "LAB//x", "it's"], []),
        ([], []),
    ],
)
def test_only_the_codes_that_are_asked_for(asked, found, hospital):
    assert [code for code, *_ in events(hospital.records(), events=asked)] == found


def test_rows_and_files_that_cannot_hold_the_codes_are_not_converted(hospital):
    hospital.rows["LABEVENTS"].append([1, 100001, 51222, at(3), "faulty"])
    hospital.rows["DIAGNOSES_ICD"].append([1, 100001, "?"])
    hospital.write()
    assert len(events(hospital.records(), events=["LAB//50912"])) == 1


def test_a_diagnosis_with_no_discharge_is_counted_and_is_no_baseline(hospital):
    hospital.rows["DIAGNOSES_ICD"].append([1, 999, "4280"])
    hospital.write(without=["LABEVENTS"])
    (hospital.folder / "LABEVENTS.csv").unlink()
    records = hospital.records()
    assert len(events(records, "events")) == 3
    assert records.dropped("events") == {"diagnoses_icd: no time of discharge": 1}
    assert records.missing["events"] == "LABEVENTS.csv"


def test_a_lab_of_mimic_iv_is_known_when_it_is_stored(tmp_path, cache):
    labs = "subject_id,hadm_id,itemid,charttime,storetime,valuenum\n1,,50912,2150-03-02 06:00,2150-03-02 09:00,2\n"
    records = read(recognise([write(tmp_path / "iv", FILES | {"hosp/labevents.csv": labs})])[0], cache)
    found = events(records, "events")
    assert [code for code, *_ in found] == ["ICD10//L89153", "ICD9//E8490", "LAB//50912"]
    assert found[-1][1:] == (datetime(2150, 3, 2, 6), datetime(2150, 3, 2, 9), 2)
