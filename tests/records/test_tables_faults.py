"""Each fault of a user's table is named by file, column and row, and no message holds a cell."""

# ruff: noqa: E501

import gzip
import traceback

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.records.io import limits
from tests.records.own_data import build, refusal, save

NOTES = "patient_id,time,text\nsecret1,2024-01-01,secret\nsecret2,2024-01-01,secret\n"
LABELS = "patient_id,aki\nsecret1,1\nsecret2,0\n"
TIMED = "patient_id,time,split,aki\nsecret1,2024-01-02,train,1\n"

FAULTS = [
    ("labels", "Title\n\n" + LABELS + "secret3,secret\n", "labels.csv, column 'aki', row 6: the label is not yes or no"),
    ("labels", "patient_id,aki,aki_days\nsecret1,0,\n", "column 'aki_days', row 2: the days are missing or negative"),
    ("labels", "patient_id,aki,aki_days\nsecret1,0,secret\n", "column 'aki_days', row 2: it is not a number"),
    ("labels", LABELS + "secret3,2\n", "labels.csv, column 'aki', row 4: the label is not yes or no"),
    ("labels", LABELS + "secret1,1\n", "labels.csv, column 'patient_id', row 4: the example is a duplicate"),
    ("labels", TIMED + "secret1,2 Jan 2024,train,0\n", "'patient_id' and 'time', row 3: the example is a duplicate"),
    ("labels", LABELS + "secret3,1\n", "labels.csv, column 'patient_id', row 4: the patient has no notes"),
    ("labels", TIMED + "secret1,2024-01-03,test,0\n", "column 'split', row 3: the same patient is in another split in row 2"),
    ("labels", TIMED + "secret2,2024-01-03,,0\n", "column 'split', row 3: the split is missing"),
    ("labels", TIMED + "secret2,2024-01-03,secret,0\n", "column 'split', row 3: the value is unknown"),
    ("labels", LABELS + ",1\n", "labels.csv, column 'patient_id', row 4: the id is missing"),
    ("labels", LABELS + "1.23E+15,1\n", "row 4: the id is a rounded number"),
    ("labels", LABELS + "1.2345678E7,1\n", "row 4: the id is a rounded number"),
    ("labels", "patient_id,aki,AKI\nsecret1,1,0\n", "labels.csv has two columns named 'aki'"),
    ("labels", "patient_id\nsecret1\n", "labels.csv has no label"),
    ("labels", "patient_id,aki\n", "labels.csv has a header and no rows"),
    ("notes", "", "notes.csv is empty"),
    ("notes", "patient_id,text\n", "notes.csv has a header and no rows"),
    ("notes", "secret1,secret\n", "--column patient_id=YOURS --column text=YOURS"),
    ("notes", NOTES + "secret1,2024-02-30,secret\n", "notes.csv, column 'time', row 4: the value cannot be read"),
    ("notes", NOTES + "secret1,01/02/2024,secret\n", "row 4: the date could be day-first or month-first. Say which with --date-order"),
    ("notes", NOTES + "secret1,13/02/2024,a\nsecret1,02/13/2024,b\n", "row 5: the date is month-first, but that of row 4"),
    ("notes", NOTES + "secret1,2024-01-01 10:00+02:00,a\nsecret1,2024-01-01 10:00,b\n", "row 5: the time has no zone"),
    ("notes", NOTES + "secret1,2024-01-01,secret, secret\n", "notes.csv, row 4, does not have the header's 3 cells"),
    ("notes", NOTES + "secret that spills over\n", "notes.csv, row 4, does not have the header's 3 cells"),
    ("notes", NOTES + 'secret1,2024-01-01,"secret\nsecret', "notes.csv, row 4, has a quote that is not closed"),
    ("notes", (NOTES + "secret1,,secret é\n").encode("cp1252"), "notes.csv is not UTF-8 text. Name its encoding, as in --encoding"),
    ("notes", NOTES.encode("utf-16-le"), "--encoding"),
    ("patients", "patient_id,sex\nsecret1,F\nsecret1,M\n", "patients.csv, column 'sex', row 3: an earlier row"),
]  # fmt: skip


@pytest.mark.parametrize(("table", "content", "message"), FAULTS, ids=range(len(FAULTS)))
def test_a_fault_is_named_and_no_cell_is_quoted(table, content, message, tmp_path, cache):
    folder = save(tmp_path / "data", **{"notes": NOTES, "labels": LABELS, table: content})
    with pytest.raises(UserError) as caught:
        build(folder, cache)
    assert message in str(caught.value)
    assert "secret" not in "".join(traceback.format_exception(caught.value))
    assert not list(cache.root.rglob("*.parquet"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.parquet", b"secret", "notes.parquet is damaged"),
        ("notes.xlsx", b"secret", "notes.xlsx is damaged"),
        ("notes.xls", b"secret", "Save it again as .xlsx"),
        ("notes.csv.gz", gzip.compress(NOTES.encode())[:-9], "notes.csv.gz is cut short"),
        ("notes.jsonl", b'{"patient_id": 1, "text": "a"}\n{"secret', "notes.jsonl, row 2, is not valid JSON"),
        ("notes.jsonl", b'{"patient_id": 1, "text": ["secret"]}', "column 'text', row 1, holds several values"),
        ("notes.jsonl", b'{"patient_id": 1, "text": "secret \\ud83d"}', "row 1, holds half of a Unicode character"),
        ("labels.csv", LABELS.encode(), "There is no table of notes"),
    ],
    ids=range(8),
)
def test_a_damaged_file(name, content, message, tmp_path, cache):
    (tmp_path / name).write_bytes(content)
    said = refusal(tmp_path / name, cache)
    assert message in said
    assert "secret" not in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (ReadOptions({"txt": "text"}), "Did you mean 'text'?"),
        (ReadOptions({"time": "writen"}), "No column of labels.csv or notes.csv is named 'writen'"),
        (ReadOptions({"labels": "ak"}), "Did you mean 'aki'?"),
        (ReadOptions(encoding="klingon"), "--encoding klingon is unknown"),
    ],
)
def test_a_misspelt_option(options, message, tmp_path, cache):
    assert message in refusal(save(tmp_path / "data", notes=NOTES, labels=LABELS), cache, options)


def test_labels_with_times_need_notes_with_times(tmp_path, cache):
    folder = save(tmp_path / "data", notes=NOTES.replace("time", "written"), labels=TIMED)
    assert "--column notes.time=YOURS" in refusal(folder, cache)


def test_two_tables_of_notes(tmp_path, cache):
    folder = save(tmp_path / "data", notes=NOTES)
    (folder / "notes.tsv").touch()
    assert "has both notes.csv and notes.tsv" in refusal(folder, cache)


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("EXAMPLES", 1, "labels.csv is past the limit of 1 rows"),
        ("ROWS", 2, "notes.csv is past the limit of 2 rows"),
        ("COLUMNS", 3, "patients.csv is past the limit of 3 columns"),
        ("HELD_CELLS", 3, "labels.csv is past the limit of 3 cells"),
        ("HELD_BYTES", 9, "labels.csv is past the limit of 9 bytes"),
        ("CELL_CHARACTERS", 20, "notes.csv, row 4, is past the limit of 20 characters"),
    ],
)
def test_a_table_past_a_limit(limit, value, message, tmp_path, cache, monkeypatch):
    notes = NOTES + "secret1,," + "a" * 21
    folder = save(tmp_path / "data", notes=notes, labels=LABELS, patients="patient_id,a,b,c\n")
    monkeypatch.setattr(limits, limit, value)
    assert message in refusal(folder, cache)


def test_a_long_note_in_parquet(tmp_path, cache, monkeypatch):
    pq.write_table(pa.table({"patient_id": [1, 2], "text": ["a", "b" * 21]}), tmp_path / "notes.parquet")
    monkeypatch.setattr(limits, "CELL_CHARACTERS", 20)
    assert "notes.parquet, row 2, is past the limit" in refusal(tmp_path / "notes.parquet", cache)


def test_formats_that_are_held_whole_are_refused_before_they_are_parsed(tmp_path, cache, monkeypatch):
    openpyxl.Workbook().save(tmp_path / "a.xlsx")
    (tmp_path / "b.json").write_text("[" * 300)
    monkeypatch.setattr(limits, "HELD_BYTES", 1000)
    assert "a.xlsx is past the limit of 1,000 bytes unpacked" in refusal(tmp_path / "a.xlsx", cache)
    assert "b.json is past the limit of 200 characters" in refusal(tmp_path / "b.json", cache)
