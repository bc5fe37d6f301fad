import csv
import gzip
import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.core.errors import UserError
from bench.records import read, recognise
from bench.records.synthetic import write, writer

FORMATS = ["mimic3", "mimic4", "omop", "fhir", "n2c2", "tables"]


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def rows(file):
    with gzip.open(file, "rt", newline="") as text:
        return list(csv.DictReader(text))


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_is_recognised_as_synthetic_and_read(tmp_path, cache, format):
    write(tmp_path / "data", format, patients=30)
    [source] = recognise([tmp_path / "data"])
    assert (source.kind, source.synthetic) == (format, True)
    assert json.loads((tmp_path / "data/synthetic.json").read_text())["patients"] == 30
    records = read(source, cache)
    assert not records.missing
    with records.connect("notes") as database:
        assert database.sql("SELECT count(DISTINCT patient_id) FROM notes").fetchall() == [(30,)]


@pytest.mark.parametrize("format", FORMATS)
def test_the_seed_alone_decides_the_bytes(tmp_path, monkeypatch, format):
    monkeypatch.setattr(writer, "BLOCK", 7)
    write(tmp_path / "a", format, patients=20, seed=1)
    write(tmp_path / "other", format, patients=20, seed=2)
    monkeypatch.setattr(writer, "MAX_THREADS", 1)
    write(tmp_path / "b", format, patients=20, seed=1)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "other")


def test_blocks_join_into_tables_with_unique_ids(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(writer, "BLOCK", 7)
    write(tmp_path / "data", "mimic3", patients=20)
    for table, column in [("PATIENTS", "SUBJECT_ID"), ("ICUSTAYS", "ICUSTAY_ID"), ("CHARTEVENTS", "ROW_ID")]:
        ids = [int(row[column]) for row in rows(tmp_path / f"data/{table}.csv.gz")]
        assert len(set(ids)) == len(ids) >= 20
    with read(recognise([tmp_path / "data"])[0], cache).connect("visits") as database:
        assert database.sql("SELECT count(DISTINCT patient_id) FROM visits").fetchall() == [(20,)]


@settings(max_examples=12)
@given(st.sampled_from(FORMATS), st.integers(1, 3), st.integers(0, 2**40), st.booleans())
def test_any_seed_gives_a_hospital_however_small(tmp_path_factory, format, patients, seed, real_size):
    folder = tmp_path_factory.mktemp("tiny")
    write(folder, format, patients, seed, real_size)
    assert recognise([folder])[0].kind == format


def test_real_size_has_the_bulk_of_mimic_for_each_patient(tmp_path):
    write(tmp_path, "mimic3", patients=60, real_size=True)
    notes = rows(tmp_path / "NOTEEVENTS.csv.gz")
    charted = gzip.decompress((tmp_path / "CHARTEVENTS.csv.gz").read_bytes()).count(b"\n")
    scale = 46_520 / 60
    assert len(notes) * scale == pytest.approx(2.08e6, rel=0.25)
    assert sum(len(note["TEXT"]) for note in notes) * scale == pytest.approx(3.8e9, rel=0.25)
    assert charted * scale == pytest.approx(330e6, rel=0.25)


def test_mimic3_has_the_quirks_of_the_real_files(tmp_path):
    write(tmp_path, "mimic3")
    notes, visits = rows(tmp_path / "NOTEEVENTS.csv.gz"), rows(tmp_path / "ADMISSIONS.csv.gz")
    charts = rows(tmp_path / "CHARTEVENTS.csv.gz")
    assert 1_400 < len(visits) < 1_600
    assert max(Counter(visit["SUBJECT_ID"] for visit in visits).values()) == 5
    assert any(visit["ADMISSION_TYPE"] == "NEWBORN" for visit in visits)
    assert any(visit["DISCHTIME"] < visit["ADMITTIME"] for visit in visits)
    assert any(patient["DOB"] < "1900" for patient in rows(tmp_path / "PATIENTS.csv.gz"))
    assert {"Physician ", "Nursing/other", "Radiology", "ECG"} < {note["CATEGORY"] for note in notes}
    for column, value in [("HADM_ID", ""), ("CHARTTIME", ""), ("ISERROR", "1"), ("DESCRIPTION", "Addendum")]:
        assert any(note[column] == value for note in notes)
    assert all(any(mark in note["TEXT"] for note in notes) for mark in ("\n", '"', "[**"))
    assert {(row["ITEMID"], row["ERROR"]) for row in charts} >= {("551", ""), ("224631", "0"), ("224631", "1")}
    assert any(not row["VALUENUM"] for row in rows(tmp_path / "LABEVENTS.csv.gz"))


@pytest.mark.parametrize("target", ["data", "data/notes.csv", "data/notes.csv/below"])
def test_a_users_files_are_never_touched(tmp_path, target):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/notes.csv").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(UserError, match="folder"):
        write(tmp_path / target, "tables", patients=5)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("wrong", [{"patients": 0}, {"patients": 10**9}, {"seed": -1}, {"format": "mimic5"}])
def test_a_bad_request_writes_nothing(tmp_path, wrong):
    with pytest.raises(UserError):
        write(tmp_path / "data", **{"format": "mimic3"} | wrong)
    assert not (tmp_path / "data").exists()


def test_an_interrupted_write_leaves_no_part(tmp_path, monkeypatch):
    def interrupted(hospital):
        if hospital.admissions.patient_id[0] > 10_001:
            raise KeyboardInterrupt
        yield "notes.csv", b"first block"

    monkeypatch.setattr(writer, "BLOCK", 2)
    monkeypatch.setitem(writer.FORMATS, "tables", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, "tables", patients=4)
    assert not list(tmp_path.iterdir())


def test_tables_saved_over_synthetic_ones_count_as_real(tmp_path):
    write(tmp_path, "tables", 30)
    [source] = recognise([tmp_path])
    assert source.synthetic
    source.files["labels"].write_text("patient_id,aki\n1,yes\n")
    assert not recognise([tmp_path])[0].synthetic
