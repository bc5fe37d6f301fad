"""What an example may read of its structured data: nothing later, and no code of its own admission."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench import records
from bench.core.registry import TASKS
from bench.core.task import TaskOptions
from bench.records.sources.mimic_features import LAB_HOURS
from bench.records.synthetic import write
from bench.utils.cache import Cache
from tasks.common.events import events_of
from tests.events_read import values_read
from tests.handmade_mimic import Hospital, at
from tests.records.own_data import build, refusal, save

SODIUM, HEART_RATE, FAHRENHEIT = 50983, 211, 678
HOURS = st.integers(-30, 90).map(lambda halves: 16 + halves / 2)
"""Around two midnights, which are at 16 and 40."""


def known(hours):
    """A stamp at midnight stands for the end of that day."""
    return hours + 24 - 1 / 3600 if hours % 24 == 16 else hours


@settings(max_examples=5)
@given(st.lists(HOURS, min_size=1, max_size=8, unique=True), st.sets(HOURS, min_size=1), st.sampled_from([0, 0.5, 24]))
def test_an_example_reads_exactly_the_values_known_by_its_time_less_the_gap(events, asked, gap):
    asked = sorted({*asked, 70.5})
    with TemporaryDirectory() as name:
        tables = {
            "labels": [["patient_id", "time", "ill"], *([1, at(hours), 0] for hours in asked)],
            "events": [["patient_id", "time", "code", "value"], *([1, at(hours), "crp", hours] for hours in events)],
            "features": [["patient_id", "age"], [1, 50]],
        }
        read = values_read(build(save(Path(name), **tables), Cache(Path(name, "cache")), gap=gap))
    expected = [sorted((hours for hours in events if known(hours) <= time - gap), key=known) for time in asked]
    assert [own.get("crp", []) for own in read] == expected


def two_admissions(root, labs=(), vitals=(), codes=()):
    """One patient, who was in hospital a month earlier, and some others."""
    hospital = Hospital(Path(root))
    earlier = hospital.admit(hours=100)
    earlier.code("4280").summary(100, "Brief Hospital Course: Heart failure.")
    hospital.rows["ADMISSIONS"][-1][2:4] = at(-800), at(-700)
    current = hospital.admit(patient=earlier.patient).code("4019").summary(272, "Brief Hospital Course: Well.")
    for hours in labs:
        current.lab(hours, SODIUM, hours)
    for hours in vitals:
        current.chart(hours, HEART_RATE, hours)
    for code in codes:
        current.code(code)
    current.chart(1, FAHRENHEIT, 98.6).chart(2, HEART_RATE, 999, error=1)
    for _ in range(9):
        hospital.admit().code("4019").ulcer(200).summary(272, "Brief Hospital Course: Well.")
    return hospital, current


@settings(max_examples=2)
@given(
    *[st.lists(st.integers(1, 270), min_size=2, max_size=12, unique=True)] * 2,
    st.lists(st.sampled_from(["25000", "5849", "0389", "E8790"]), min_size=1, unique=True),
)
def test_mimic_reads_no_later_value_and_no_code_of_the_current_admission(labs, vitals, codes):
    for task, options in (("haa", {"train_on": "midnights"}), ("phenotype", {})):
        with TemporaryDirectory() as root:
            hospital, current = two_admissions(root, labs, vitals, codes)
            cohort = hospital.cohort(task, folds=1, **options)
            pairs = zip(cohort.examples.to_pylist(), values_read(cohort), strict=True)
        own = [(example, read) for example, read in pairs if example["visit_id"] == current.id]
        assert own
        for example, read in own:
            now = min((example["time"] - at(0)).total_seconds() / 3600, 272)
            assert sorted(read.get("lab//sodium", [])) == sorted(h for h in labs if known(h + LAB_HOURS) <= now)
            assert sorted(read.get("vital//heart rate", [])) == sorted(h for h in vitals if known(h) <= now)
            assert [code for code in read if code.startswith("diagnosis")] == ["diagnosis//icd9//428"]
            assert read["vital//temperature"] == [37] and {"age", "sex//m", "race//white"} < set(read)


def test_the_codes_of_an_admission_within_the_current_one_are_not_read(tmp_path):
    hospital, current = two_admissions(tmp_path)
    hospital.admit(hours=30, patient=current.patient, icu=False, noted=False).code("5849")
    cohort = hospital.cohort("phenotype", folds=1)
    read = values_read(cohort)[cohort.examples["visit_id"].to_pylist().index(current.id)]
    assert "diagnosis//icd9//428" in read and "diagnosis//icd9//584" not in read


def test_labels_that_come_from_annotations_have_no_structured_input(tmp_path, cache):
    write(tmp_path / "n2c2", "n2c2", 12)
    source = records.read(records.recognise([tmp_path / "n2c2"])[0], cache)
    assert TASKS.find("n2c2").load()().build(source, TaskOptions()).events is None


def test_codiesp_s_diagnoses_are_no_input(shared, cache):
    source = records.read(records.recognise([shared / "data/codiesp/codiesp.zip"])[0], cache)
    assert "diagnoses" in source.tables and not set(source.inputs) & set(source.tables)


@pytest.mark.parametrize(("name", "left"), [("ICU Days", {"age", "lab//crp"}), ("lab", {"age", "icu_days"})])
def test_a_feature_or_code_can_be_withheld(name, left, tmp_path, cache):
    tables = {
        "labels": [["patient_id", "time", "ill"], [1, at(5), 0]],
        "events": [["patient_id", "time", "code"], [1, at(1), "LAB//CRP"]],
        "features": [["patient_id", "age", "icu_days"], [1, 50, 3]],
    }
    assert set(values_read(build(save(tmp_path, **tables), cache, exclude_categories=name))[0]) == left
    assert "would withhold nothing" in refusal(tmp_path, cache, exclude_categories="la")


@pytest.mark.parametrize("form", ["mimic3", "tables"])
def test_events_sorted_a_few_patients_at_a_time_equal_one_sort(tmp_path, monkeypatch, form):
    monkeypatch.setattr("bench.core.events.SORTED_AT_ONCE", 200)
    write(tmp_path / "data", form, patients=30)
    source = records.read(records.recognise([tmp_path / "data"])[0], Cache(tmp_path / "cache"))
    events = events_of(source, TaskOptions(), all_dates=False)
    with source.connect(*events.tables) as database:
        whole = database.sql(events.query).to_arrow_table()
    assert pq.ParquetFile(events.file()).num_row_groups > 2
    assert pq.read_table(events.file()).equals(whole)
