from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench.core.records import ReadOptions
from tests.records.own_data import build, column, records_of, refusal, result, texts_read

EVENTS = pa.schema(
    {"subject_id": pa.int64(), "time": pa.timestamp("us"), "code": pa.string(), "text_value": pa.large_string()}
)


def day(number):
    return datetime(2024, 1, number, 10)


def write(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(table), path)
    return path


def labels(path, subjects=(1, 2, 3, 4), values=(True, False, True, False), column="boolean_value"):
    return write(path, {"subject_id": subjects, "prediction_time": [day(2)] * len(subjects), column: values})


@pytest.fixture
def meds(tmp_path):
    folder = tmp_path / "meds [1]"
    for subject, split in enumerate(("train", "tuning", "held_out"), 1):
        rows = [
            (subject, None, "GENDER//F", None),
            (subject, None, "ALLERGIES", "static"),
            (subject, day(1), "NOTE//NURSING", f"first {subject}"),
            (subject, day(2), "LAB//50912", None),
            (subject, day(2), "NOTE//RADIOLOGY", "on time"),
            (subject, day(3), "NOTE//NURSING", "late"),
        ]
        write(folder / "data" / split / "0.parquet", pa.table(list(zip(*rows, strict=True)), schema=EVENTS))
    write(folder / "data/train/1.parquet", {"subject_id": [4], "time": [day(1)], "code": ["LAB//50912"]})
    splits = {"subject_id": [1, 2, 3, 4], "split": ["train", "tuning", "held_out", "train"]}
    write(folder / "metadata/subject_splits.parquet", splits)
    return folder


def test_labels_inside_the_dataset(meds, cache):
    labels(meds / "labels/aki/train/0.parquet", (1, 4), (True, False))
    labels(meds / "labels/aki/held_out/0.parquet", (3, 2), (True, False))
    labels(meds / "labels/sepsis.parquet", values=(False, True, True, True))
    cohort = build(meds, cache)
    assert cohort.label_names == ("aki", "sepsis")
    assert cohort.labels().tolist() == [[1, 0], [0, 1], [1, 1], [0, 1]]
    assert cohort.examples["split"].to_pylist() == ["train", "valid", "test", "train"]
    assert cohort.examples["subgroup:gender"].to_pylist() == ["F", "F", "F", "unknown"]
    assert texts_read(cohort)[0] == [["static", "first 1"], ["on time"]]
    assert texts_read(cohort)[3] == [[]] and not cohort.flow  # the fourth has a lab result and no notes


def test_given_labels_replace_those_inside(meds, tmp_path, cache):
    labels(meds / "labels/sepsis.parquet")
    labels(tmp_path / "aki/0.parquet", (2,), (True,))
    for given in (tmp_path / "aki", labels(tmp_path / "aki.parquet", (2,), (True,))):
        cohort = build([meds, given], cache)
        assert (cohort.label_names, cohort.labels().tolist(), cohort.labels_file) == (("aki",), [[1]], given.name)


def test_a_code_is_a_category(meds, cache):
    labels(meds / "labels.parquet")
    assert texts_read(build(meds, cache, exclude_categories=("note//radiology",)))[0] == [["static", "first 1"]]
    assert texts_read(build(meds, cache, exclude_categories=("NOTE",)))[0] == [["static"]]


def test_without_labels_every_step_is_an_example(meds, cache):
    cohort = build(meds, cache)
    assert len(cohort.examples) == 9 + 1  # one patient has an event after their last note
    assert "MEDS labels" in cohort.missing[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (((1, 2), (1, 2)), "aki.parquet, column 'boolean_value', row 2: the label is not yes or no"),
        (
            ((1, 1), (True, False)),
            "aki.parquet, column 'subject_id' and 'prediction_time', row 2: the example is a dup",
        ),
        (((1, 2), (0.5, 2.0), "float_value"), "aki.parquet has no column 'boolean_value'"),
        (((8, 9), (True, False)), "No labelled subject of the MEDS dataset has a 'text_value'"),
    ],
)
def test_faulty_labels(arguments, message, meds, tmp_path, cache):
    assert message in refusal([meds, labels(tmp_path / "aki.parquet", *arguments)], cache)


def test_a_file_of_labels_may_be_empty_but_not_all_of_them(meds, cache):
    file = labels(meds / "aki/0.parquet")
    write(meds / "aki/1.parquet", pq.read_table(file).slice(0, 0))
    assert len(build(meds, cache).examples) == 4
    file.unlink()
    assert "The MEDS labels aki have no rows" in refusal(meds, cache)


def test_label_sets_for_different_examples(meds, cache):
    labels(meds / "tasks/aki/labels.parquet")
    labels(meds / "tasks/hapi/labels.parquet", (1,), (True,))
    assert "Choose one" in refusal(meds, cache)


def test_labels_without_a_dataset(tmp_path, cache):
    assert "no MEDS dataset is given" in refusal(labels(tmp_path / "aki.parquet"), cache)


def test_a_dataset_without_text_has_only_structured_data(tmp_path, cache):
    write(tmp_path / "meds/data/0.parquet", {"subject_id": [4], "time": [day(1)], "code": ["LAB"]})
    layout = build(tmp_path / "meds", cache).layout()
    assert layout.has_structured and not layout.has_notes


def test_a_number_in_text_value_is_an_event_and_no_note(tmp_path, cache):
    texts = ["7.4", " <0.5", "120/80", "1e-3", "7.4 mg/dL", None, "2 falls", "Creatinine 2"]
    rows = {"subject_id": [1] * 8, "time": [day(1)] * 8, "code": ["LAB//1"] * 6 + ["NOTE"] * 2, "text_value": texts}
    write(tmp_path / "meds/data/0.parquet", rows | {"numeric_value": [None] * 4 + [7.4, 3, None, 2]})
    found = records_of(tmp_path / "meds", cache)
    assert column(found, "notes", "text") == texts[6:]
    assert found.dropped("notes") == {"text values that are numbers, not notes": 5}
    assert column(found, "events", "number") == [7.4, None, None, 0.001, 7.4, 3]


def test_rows_without_text_are_events(meds, cache):
    found, query = records_of(meds, cache), "SELECT code, time, count(*) FROM events GROUP BY ALL ORDER BY ALL"
    labs = [("LAB//50912", day(1), 1), ("LAB//50912", day(2), 3)]
    assert found.connect("events").sql(query).fetchall() == [("GENDER//F", None, 3), *labs]
    assert found.connect(events=["LAB//*", "NOTE//*"]).sql(query).fetchall() == labs


def test_the_notes_of_unlabelled_subjects_are_counted(meds, cache):
    labels(meds / "aki.parquet", (1,), (True,))
    assert records_of(meds, cache).dropped("notes") == {"notes of patients who have no label": 8}


def test_an_older_dataset_has_patient_id(meds, cache):
    labels(meds / "aki.parquet")
    expected = result(build(meds, cache))
    for file in meds.rglob("*.parquet"):
        write(file, pq.read_table(file).rename_columns({"subject_id": "patient_id"}))
    (meds / "metadata/subject_splits.parquet").rename(meds / "metadata/patient_splits.parquet")
    assert result(build(meds, cache)) == expected
    write(meds / "data/held_out/0.parquet", {"patient_id": [1], "events": [[{"time": day(1)}]]})
    assert "before version 0.3" in refusal(meds, cache)


def test_labels_with_a_zone_beside_events_without(meds, cache):
    times = pa.array([day(2)], pa.timestamp("us", "UTC"))
    write(meds / "aki.parquet", {"subject_id": [1], "prediction_time": times, "boolean_value": [True]})
    assert "--time-zone" in refusal(meds, cache)
    assert texts_read(build(meds, cache, ReadOptions(time_zone="America/Chicago"))) == [[["static", "first 1"]]]
