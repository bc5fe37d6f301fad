"""MIMIC's files as users save them give the same rows, and damaged ones a message with the file, row and cause."""

import csv
import gzip
import io
import re
import traceback
from datetime import datetime

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.core.errors import UserError
from bench.core.records import ReadOptions, Source
from bench.records.io import blocks
from bench.records.sources import mimic3
from bench.utils.cache import Cache

LABS = """ROW_ID,SUBJECT_ID,HADM_ID,ITEMID,CHARTTIME,VALUENUM
1,7,100000,50912,2150-03-05 08:00:00,1.1
2,7,,50912,2150-03-16 20:30:00,
3,8,100002,51222,2150-03-06 00:00:00,12.5
"""
ROWS = [
    ("7", "100000", 50912, datetime(2150, 3, 5, 8), 1.1),
    ("7", None, 50912, datetime(2150, 3, 16, 20, 30), None),
    ("8", "100002", 51222, datetime(2150, 3, 6), 12.5),
]
NOTES = "SUBJECT_ID,HADM_ID,CHARTDATE,CHARTTIME,STORETIME,CATEGORY,ISERROR,TEXT\n"
NOTE = '7,1,2150-03-05,,,Nursing,,"Secret\nwords"\n'


def records(folder, content, role="labevents", suffix=".csv", **options):
    path = folder / f"it's [a] {role}{suffix}"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return mimic3.read(Source("mimic3", "test", {role: path}, options=ReadOptions(**options)), Cache(folder / "cache"))


def rows(records, table="labs", items=None):
    return [tuple(row.values()) for row in pq.read_table(records.parquet(table, items)).to_pylist()]


def dated(spelling, text=LABS):
    return re.sub(r"2150-[\d :-]+", lambda time: datetime.fromisoformat(time[0]).strftime(spelling), text)


SAVED = {
    "as published": LABS,
    "lower case": LABS.lower(),
    "a byte-order mark": "\ufeff" + re.sub(r"(?m)^\w+,", "", LABS),
    "mixed line ends": LABS.replace("\n", "\r\n", 2),
    "no last line end": LABS.strip(),
    "semicolons and decimal commas": LABS.replace(",", ";").replace(".", ","),
    "tabs": LABS.replace(",", "\t"),
    "spaces": LABS.replace(",", ", "),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in LABS.splitlines()),
    "empty rows": LABS.replace("\n", "\n\n,,,,,\n  \n"),
    "a title": "Labs of 2150\n\n" + LABS,
    "by pandas": LABS.replace("100000", "100000.0").replace("100002", "100002.0").replace("51222", "51222.0"),
    "by R": LABS.replace(",,", ",NA,").replace(",\n", ",NA\n").replace("100000", "1e+05"),
    "ISO with a zone": dated("%Y-%m-%dT%H:%M:%SZ"),
    "month first": dated("%m/%d/%Y %I:%M %p"),
    "day first": dated("%d.%m.%Y %H:%M"),
    "month names": dated("%d-%b-%Y %H:%M"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_gives_the_same_rows(tmp_path, name):
    assert rows(records(tmp_path, SAVED[name])) == ROWS


def test_what_a_file_leaves_open_an_option_settles(tmp_path):
    text = dated("%d/%m/%Y %H:%M", LABS.replace("-16 ", "-07 "))
    with pytest.raises(UserError, match=r"'CHARTTIME', row 2.*--date-order"):
        rows(records(tmp_path, text))
    assert rows(records(tmp_path, text, date_order="day-first"))[0] == ROWS[0]
    with pytest.raises(UserError, match="--encoding"):
        rows(records(tmp_path, LABS.encode("utf-16")))
    assert rows(records(tmp_path, LABS.encode("utf-16"), encoding="utf-16")) == ROWS


def test_each_list_of_items_has_its_own_entry_and_dropped_rows_are_counted(tmp_path):
    labs = records(tmp_path, gzip.compress(f"{LABS}4,8,1,50912,,2\n5,8,1,,2150-03-06,2\n".encode()), suffix=".csv.gz")
    assert (rows(labs, items=[50912]), rows(labs, items=[51222]), rows(labs, items=[1])) == (ROWS[:2], ROWS[2:], [])
    assert labs.dropped("labs", [50912]) == {"labevents: no item": 1, "labevents: no time": 1}


@given(st.lists(st.text('a,;" \né', min_size=1), max_size=12), st.integers(1, 200))
def test_notes_survive_any_block_boundary(tmp_path_factory, texts, block):
    file = io.StringIO()
    csv.writer(file).writerows([7, 1, "2150-03-05", "", "", "ECG ", "", text] for text in texts)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "FIRST_BLOCK", len(NOTES) + block)
        patch.setattr(blocks, "BLOCK", block)
        found = rows(records(tmp_path_factory.mktemp("blocks"), NOTES + file.getvalue(), "noteevents"), "notes")
    assert found == [
        (row, "7", "1", datetime(2150, 3, 5), None, True, "ecg", text) for row, text in enumerate(texts, 1)
    ]


PACKED = gzip.compress((NOTES + NOTE * 50).encode())
DAMAGED = {
    "cut in the middle": (PACKED[:-20], "is truncated"),
    "cut in its checksum": (PACKED[:-3], "is truncated"),
    "a wrong checksum": (PACKED[:-8] + b"\0\0\0\0" + PACKED[-4:], "is damaged"),
    "a web page": (b"<html>Secret: please log in</html>", "is damaged"),
    "empty": ("", "is empty"),
    "a column gone": (NOTES.replace("ISERROR", "OTHER") + NOTE, "no column named 'iserror'"),
    "cut inside a note": (NOTES + NOTE * 40 + NOTE[:-4], "row 42, has a quote"),
    "a quote left open": (NOTES + NOTE * 40 + NOTE.replace('\nwords"', "") + NOTE * 9, "row 42, has a quote"),
    "a field too many": (NOTES + NOTE * 40 + "7," + NOTE + NOTE, "row 42, .* header's 8 cells, but 9"),
    "a field too few": (NOTES + NOTE * 40 + NOTE[2:], "row 42, .* cells, but 7"),
    "a bad date": (NOTES + NOTE * 40 + NOTE.replace("03-05", "02-30"), "'CHARTDATE', row 42: .* as a date"),
    "a two-digit year": (NOTES + NOTE.replace("2150-03-05", "3/15/50"), "row 2: .*century"),
    "a bad id": (NOTES + NOTE + "Secret" + NOTE, "'SUBJECT_ID', row 3: it is not a whole number"),
    "a bad flag": (NOTES + NOTE * 2 + NOTE.replace("g,,", "g,Secret,"), "'ISERROR', row 4"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_file_is_named_quotes_nothing_and_leaves_no_cache(tmp_path, monkeypatch, name):
    monkeypatch.setattr(blocks, "FIRST_BLOCK", 300)
    monkeypatch.setattr(blocks, "BLOCK", 300)
    content, message = DAMAGED[name]
    notes = records(tmp_path, content, "noteevents", ".csv.gz" if isinstance(content, bytes) else ".csv")
    with pytest.raises(UserError, match=f"noteevents.csv.*{message}") as caught:
        notes.parquet("notes")
    assert "secret" not in "".join(traceback.format_exception(caught.value)).lower()
    assert not list((tmp_path / "cache" / "records").iterdir())


def test_a_row_number_counts_the_rows_of_other_items(tmp_path):
    with pytest.raises(UserError, match=r"'VALUENUM', row 4: its comma could mark thousands"):
        rows(records(tmp_path, LABS.replace("12.5", '"1,250"')), items=[51222])


def test_codes_keep_their_zeros_or_are_refused(tmp_path):
    header = "SUBJECT_ID,HADM_ID,ICD9_CODE\n"
    found = rows(records(tmp_path, f"{header}1,2,0389\n1,2,v45.11 \n1,2,5849.0\n1,2,\n", "diagnoses_icd"), "diagnoses")
    assert [row[2:] for row in found] == [("0389", 9), ("V4511", 9), ("5849", 9)]
    with pytest.raises(UserError, match=r"row 3: .*leading zeros"):
        rows(records(tmp_path, f"{header}1,2,5849\n1,2,389\n", "diagnoses_icd"), "diagnoses")


def test_389_is_a_code_where_others_kept_their_zeros(tmp_path):
    found = rows(records(tmp_path, "SUBJECT_ID,HADM_ID,ICD9_CODE\n1,2,389\n1,3,0389\n", "diagnoses_icd"), "diagnoses")
    assert [row[2] for row in found] == ["389", "0389"]


def codes(folder, cells):
    text = "SUBJECT_ID,HADM_ID,ICD9_CODE\n" + "".join(f'1,2,"{cell}"\n' for cell in cells.split())
    return " ".join(row[2] for row in rows(records(folder, text, "diagnoses_icd"), "diagnoses"))


@pytest.mark.parametrize(
    "cells",
    [
        "389.0",
        "389.0 5849.0",
        "486.0 V3000",
        "486.0 5849.0 0389",
        "4111.0",
        "389,0",
        "38.9 584.9",
        "389.0 584.9",
        "5.849E+03",
    ],
)
def test_a_code_that_was_saved_as_a_number_never_becomes_another(tmp_path, cells):
    with pytest.raises(UserError, match=r"row 2: .*as a number"):
        codes(tmp_path, cells)


def test_codes_with_their_dots_may_end_in_zero(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "FIRST_BLOCK", 45)
    assert codes(tmp_path, "428.0 389.0 486 584.9 038.9 250.00") == "4280 3890 486 5849 0389 25000"


def test_a_note_keeps_mimic_s_line_ends(tmp_path):
    assert (
        rows(records(tmp_path, (NOTES + NOTE).replace("\n", "\r\n"), "noteevents"), "notes")[0][-1] == "Secret\nwords"
    )
