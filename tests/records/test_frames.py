"""DataFrames give the same cohort, and the same messages, as the files that they would be saved as."""

import stat
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bench import records
from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.records.frames import as_path, as_paths
from bench.records.io.reader import read_table
from tests.records.own_data import LABELS, NOTES, column, save

NOTES_FRAME, LABELS_FRAME = (pd.DataFrame(rows[1:], columns=rows[0]) for rows in (NOTES, LABELS))
PATIENTS = pd.DataFrame({"patient_id": LABELS_FRAME["patient_id"], "sex": ["F", "M"] * 6, "smoker": [0, 1] * 6})


def tables(data, cache, options=None):
    [source] = records.recognise(data, options, cache.root / "frames")
    found = records.read(source, cache)
    return {name: found.connect(name).sql(f"FROM {name}").fetchall() for name in found.tables}


FORMS = {
    "named": lambda notes, labels: {"notes": notes, "Labels": labels},
    "in any order": lambda notes, labels: (labels, notes),
    "Arrow": lambda notes, labels: [pa.table(notes), pa.record_batch(labels)],
    "a named index": lambda notes, labels: [notes.set_index(["patient_id", "time"]), labels.set_index("patient_id")],
    "an index beside its column": lambda notes, labels: [notes, labels.set_index("patient_id", drop=False)],
    "an index of no meaning": lambda notes, labels: [notes, labels.set_axis(range(50, 62))],
    "categoricals": lambda notes, labels: [notes.astype("category"), labels.astype("category")],
    "objects": lambda notes, labels: [notes.astype(object), labels.assign(kidney_disease=[0.0, True, "no", 1] * 3)],
    "typed times": lambda notes, labels: [
        notes.assign(time=pd.to_datetime(notes["time"]).dt.tz_localize("America/New_York")),
        labels.assign(time=pd.to_datetime(labels["time"]).dt.date, kidney_disease=pd.array([0, 1] * 6, "Int8")),
    ],
    "an empty row": lambda notes, labels: [notes.reindex(range(25)), labels.reindex(range(-1, 12))],
}


@pytest.mark.parametrize("form", FORMS)
def test_frames_are_read_as_their_files_are(form, tmp_path, cache):
    expected = tables(save(tmp_path / "data", notes=NOTES, labels=LABELS), cache)
    assert tables(FORMS[form](NOTES_FRAME, LABELS_FRAME), cache) == expected


def test_frames_beside_files_of_any_name(tmp_path, cache):
    expected = tables([PATIENTS, NOTES_FRAME, LABELS_FRAME], cache)
    assert set(expected) == {"notes", "labels", "subgroups"}
    save(tmp_path, export=NOTES, y=LABELS)
    assert tables([tmp_path / "export.csv", PATIENTS, LABELS_FRAME], cache) == expected
    assert tables({"notes": NOTES_FRAME, "labels": str(tmp_path / "y.csv"), "patients": PATIENTS}, cache) == expected


def test_a_lone_frame_is_notes_and_may_hold_their_labels(cache):
    frame = pd.DataFrame({"mrn": [7.0, 8.0], "text": ["a", np.nan], "aki": [True, False]})
    found = tables(frame, cache, ReadOptions({"patient_id": "mrn", "labels": "aki"}))
    assert [(row[1], row[-1]) for row in found["notes"]] == [("7", "a"), ("8", "")]
    assert [row[5] for row in found["labels"]] == [True, False]
    assert records.recognise(frame)[0].name == "frames"


def test_dates_among_times_keep_their_meaning(cache):
    frame = pd.DataFrame({"patient_id": [1, "a"], "time": [date(2024, 1, 1), datetime(2024, 1, 1, 9)], "text": "x"})
    found = records.read(records.recognise(frame)[0], cache)
    assert column(found, "notes", "chart_time") == [datetime(2024, 1, 1), datetime(2024, 1, 1, 9)]
    assert column(found, "notes", "date_only") == [True, False]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (NOTES_FRAME[:2].assign(time=[datetime(2024, 1, 1, 9, tzinfo=UTC), datetime(2024, 1, 1, 9)]), "--time-zone"),
        (
            NOTES_FRAME[:2].assign(patient_id=[1, np.nan]),
            "notes.parquet, column 'patient_id', row 2: the id is missing",
        ),
        (NOTES_FRAME[:2].assign(patient_id=[1, 1e17]), "row 2: the id is a rounded number"),
        (NOTES_FRAME[:2].assign(text=[["a"], ["b"]]), "column 'text', holds values of the type list"),
        (NOTES_FRAME[:2].assign(text=pd.Series(["a", "\ud83d"], dtype=object)), "row 2, holds half"),
        (NOTES_FRAME[["patient_id", "text", "text"]], "two columns named 'text'"),
        (NOTES_FRAME[:0], "has a header and no rows"),
        (pd.DataFrame(), "is empty"),
        (NOTES_FRAME["text"], "is given as a Series"),
        ([NOTES_FRAME, LABELS_FRAME, LABELS_FRAME], "cannot be told apart"),
        ({"notes": NOTES_FRAME, "lables": LABELS_FRAME}, "Did you mean 'labels'"),
        ({"notes": NOTES_FRAME, "labels": [0, 1]}, "'labels' is given as a list"),
    ],
    ids=range(12),
)
def test_a_fault_is_named(data, message, cache):
    with pytest.raises(UserError, match=message):
        tables(data, cache)


def test_a_frame_s_file_is_private_and_named_by_its_content(tmp_path):
    [path] = as_paths(NOTES_FRAME, tmp_path)
    assert as_paths(NOTES_FRAME.copy(), tmp_path) == [path] != as_paths(NOTES_FRAME[1:], tmp_path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_any_table_may_be_a_frame(tmp_path):
    file = as_path(pd.DataFrame({"patient_id": [7], "risk": [0.25]}), tmp_path, "predictions")
    assert read_table(file, {"patient_id": "id", "risk": "number"}).columns["risk"].to_pylist() == [0.25]
