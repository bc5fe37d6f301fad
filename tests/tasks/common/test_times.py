"""No example reads a note from after its time, however the export writes times."""

from dataclasses import replace
from datetime import datetime, timedelta

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench import records
from bench.core.errors import UserError
from bench.core.records import SCHEMA, ReadOptions
from bench.core.task import TaskOptions
from bench.tasks.common.availability import known_at
from bench.tasks.common.labelled import labelled_cohort
from bench.utils.cache import Cache
from tests.handmade_mimic import Hospital
from tests.records.own_data import build, refusal, result, save, texts_read

NOTES = "patient_id,time,text\na,2024-01-01 08:00,early\na,2024-01-02 00:00:00,summary\nb,2024-01-01 09:00,other\n"


@pytest.mark.parametrize("table", ["notes", "events"])
@pytest.mark.parametrize(
    ("time", "stored", "date_only", "known"),
    [
        ("01 08:00", None, False, "01 08:00:00"),
        ("01 08:00", "02 03:00", False, "02 03:00:00"),
        ("01 00:00", None, True, "01 23:59:59"),
        ("01 00:00", None, False, "01 23:59:59"),
        ("01 00:00", "01 09:00", False, "01 09:00:00"),
        ("01 00:00", "01 09:00", True, "01 23:59:59"),
        ("01 08:00", "02 00:00", False, "02 23:59:59"),
        (None, None, None, None),
    ],
)
def test_when_a_note_or_an_event_is_known(table, time, stored, date_only, known):
    def at(text):
        return text and datetime.fromisoformat(f"2024-01-{text}")

    database, column = duckdb.connect(), {"notes": "chart_time", "events": "time"}[table]
    database.execute(f"CREATE TABLE t ({SCHEMA[table]})")
    database.execute(
        f"INSERT INTO t ({column}, store_time, date_only) VALUES (?, ?, ?)", [at(time), at(stored), date_only]
    )
    assert database.sql(f"SELECT {known_at(column)} FROM t").fetchall() == [(at(known),)]


@pytest.mark.parametrize(
    ("time", "read"), [("2024-01-02 12:00", 1), ("2024-01-02 00:00:00", 1), ("2024-01-02", 2), ("2024-01-03 00:00", 2)]
)
def test_a_single_note_at_midnight_is_known_at_the_end_of_its_day(time, read, tmp_path, cache):
    folder = save(tmp_path / "data", notes=NOTES, labels=f"patient_id,time,aki\na,{time},1\n")
    assert len(texts_read(build(folder, cache))[0]) == read


def test_a_hospital_task_withholds_a_midnight_note_for_its_whole_day(tmp_path):
    hospital = Hospital(tmp_path)
    hospital.admit().ulcer(100).note(40, "Stamped at midnight.")
    steps = texts_read(hospital.cohort("hapi", gap=1))[0]
    assert ["Stamped at midnight." in step for step in steps] == [False, False, False]
    assert any("Stamped at midnight." in step for step in texts_read(hospital.cohort("hapi"))[0])


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        ("patient_id,time,aki\na,2024-01-01,1\nb,,0\n", "1 of the 2 rows of labels.csv have none"),
        ("patient_id,aki\na,1\nb,0\n", "no row of labels.csv has one"),
        ("patient_id,cutoff,aki\na,2024-01-01,1\nb,2024-01-01,0\n", "--column labels.time=cutoff"),
    ],
)
def test_where_notes_have_times_every_label_needs_one(labels, said, tmp_path, cache):
    folder, read = save(tmp_path / "data", notes=NOTES, labels=labels), ReadOptions({"labels": "aki"})
    assert said in refusal(folder, cache, read) and "--whole-record" in refusal(folder, cache, read)
    cohort = build(folder, cache, read, whole_record=True)
    assert texts_read(cohort) == [[["early"], ["summary"]], [["other"]]]
    assert any("whole record" in remark for remark in cohort.remarks) and not cohort.traits.forecast


def test_notes_whose_times_went_unread_are_refused(tmp_path, cache):
    folder = save(tmp_path / "data", notes=NOTES.replace("time", "written", 1), labels="patient_id,aki\na,1\n")
    assert "--column notes.time=written" in refusal(folder, cache)
    [[step]] = texts_read(build(folder, cache, whole_record=True))
    assert sorted(step) == ["early", "summary"]


def test_a_task_of_one_s_own_needs_times_too(tmp_path, cache):
    source = records.read(records.recognise([save(tmp_path / "data", notes=NOTES)])[0], cache)
    labels = pa.table({"patient_id": ["a", "b"], "label:aki": [1, 0]})
    with pytest.raises(UserError, match="--whole-record"):
        labelled_cohort(source, TaskOptions(), labels)
    assert len(labelled_cohort(source, TaskOptions(whole_record=True), labels).examples) == 2


def test_a_forecast_refuses_the_whole_record(tmp_path):
    with pytest.raises(UserError, match="--whole-record does not apply"):
        Hospital(tmp_path).cohort("hapi", whole_record=True)


HOURS = st.lists(st.integers(0, 23).map(lambda step: 4 * step), max_size=5)


@settings(max_examples=8)
@given(HOURS, HOURS, st.integers(1, 90), st.sampled_from([0, 5]))
def test_nothing_after_the_prediction_time_changes_an_input(tmp_path_factory, earlier, later, limit, gap):
    def inputs(hours):
        def at(hour):
            return datetime(2024, 1, 1) + timedelta(hours=hour)

        notes = [["patient_id", "time", "text"], *(["a", at(hour), f"note {hour}"] for hour in (-7, *hours))]
        labels = [["patient_id", "time", "aki"], ["a", at(limit), 1]]
        folder = save(tmp_path_factory.mktemp("data"), notes=notes, labels=labels)
        return result(build(folder, Cache(folder / "cache"), gap=gap))

    assert inputs(earlier) == inputs([*earlier, *(limit + 1 + hour for hour in later)])


def test_without_times_an_example_reads_only_its_own_visit(tmp_path, cache):
    notes = "patient_id,visit_id,text\na,9,first\na,10,second\nb,1,other\n"
    folder = save(tmp_path / "data", notes=notes, labels="patient_id,visit_id,aki\na,9,0\na,10,1\nb,2,1\n")
    cohort = build(folder, cache)
    assert (texts_read(cohort), cohort.flow) == ([[["second"]], [["first"]]], {"no notes to read": 1})
    assert texts_read(build(folder / "notes.csv", cache)) == [[["second"]], [["first"]], [["other"]]]
    earlier = replace(cohort.layout(), categories=None)
    assert [len(step) for [step] in texts_read(build(folder / "notes.csv", cache, trained_on=earlier))] == [2, 1]


def test_meds_notes_at_midnight_are_known_at_the_end_of_the_day(tmp_path, cache):
    times = [datetime(2024, 1, 1, 8), datetime(2024, 1, 2)]
    (tmp_path / "meds/data").mkdir(parents=True)
    events = {"subject_id": [1, 1], "time": times, "code": ["NOTE"] * 2, "text_value": ["early", "summary"]}
    pq.write_table(pa.table(events), tmp_path / "meds/data/0.parquet")
    labels = {"subject_id": [1], "prediction_time": [datetime(2024, 1, 2, 12)], "boolean_value": [True]}
    pq.write_table(pa.table(labels), tmp_path / "meds/aki.parquet")
    assert texts_read(build(tmp_path / "meds", cache)) == [[["early"]]]


def test_the_exports_that_leak_are_refused_or_read_as_the_control_is(shared, cache):
    cases = shared / "cases/tables"
    control = texts_read(build(cases / "control", cache))
    assert not any("kidney" in text for steps in control for step in steps for text in step)
    for name in ("one-real-time", "note-type"):
        assert texts_read(build(cases / name, cache)) == control
    for name, said in {"cutoff": "labels.time=cutoff", "blank-times": "have none", "utc-labels": "--time-zone"}.items():
        assert said in refusal(cases / name, cache, ReadOptions({"labels": "aki"}))
    assert len(build(cases / "encounter-ids", cache).people().unique()) == 400
