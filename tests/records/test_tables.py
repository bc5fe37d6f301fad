"""The same tables, saved in the ways that people save them, give the same cohort."""

import gzip
import json
import random
import subprocess
import sys
from datetime import datetime

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

from bench.core.records import ReadOptions
from bench.records.sources import custom
from bench.records.sources.custom import read_notes
from bench.utils.cache import Cache
from tests.records.own_data import LABELS, NOTES, as_csv, build, result, save


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    return result(build(save(folder / "data", notes=NOTES, labels=LABELS), Cache(folder / "cache")))


def cells(rows, column, change):
    if column not in rows[0]:
        return rows
    place = rows[0].index(column)
    return [rows[0], *([*row[:place], change(row[place]), *row[place + 1 :]] for row in rows[1:])]


def dates(day, clock=" %H:%M"):
    def spell(time):
        return datetime.fromisoformat(time).strftime(day + (clock if ":" in time else ""))

    return lambda rows: as_csv(cells(rows, "time", spell))


def spaced(rows):
    return "".join(", ".join('"' + cell.replace('"', '""') + '"' for cell in row) + " \n" for row in rows)


SAVED = {
    "semicolons": lambda rows: as_csv(rows, delimiter=";"),
    "tabs": lambda rows: as_csv(rows, delimiter="\t"),
    "bars": lambda rows: as_csv(rows, delimiter="|"),
    "byte-order mark": lambda rows: "\ufeff" + as_csv(rows),
    "capitals": lambda rows: as_csv([[name.upper() for name in rows[0]], *rows[1:]]),
    "words": lambda rows: as_csv([[f" {name.replace('_', ' ').title()} " for name in rows[0]], *rows[1:]]),
    "spaces around ids": lambda rows: as_csv(cells(rows, "patient_id", " {}\xa0".format)),
    "spaces around quotes": spaced,
    "mixed line ends": lambda rows: "".join(
        as_csv([row]).removesuffix("\r\n") + ("\n", "\r\n", "\r")[place % 3] for place, row in enumerate(rows)
    ),
    "empty rows": lambda rows: as_csv([*rows[:3], [], ["", "", ""], ["  "], *rows[3:], [], []]),
    "title": lambda rows: 'Export of the 5" list; ward 3\n\nMade on,2024-05-01\n' + as_csv(rows),
    "joined exports": lambda rows: as_csv(rows[:5]) + "\ufeff" + as_csv([rows[0], *rows[5:]]),
    "pandas index": lambda rows: as_csv([[place or "", *row] for place, row in enumerate(rows)]),
    "trailing separator": lambda rows: as_csv([[*row, ""] for row in rows]),
    "shuffled": lambda rows: as_csv([rows[0], *random.Random(0).sample(rows[1:], len(rows) - 1)]),
    "columns reversed": lambda rows: as_csv([row[::-1] for row in rows]),
    "yes and no": lambda rows: as_csv(cells(rows, "kidney_disease", {"0": "No", "1": " yes"}.get)),
    "TRUE and FALSE": lambda rows: as_csv(cells(rows, "kidney_disease", {"0": "FALSE", "1": "TRUE"}.get)),
    "1.0": lambda rows: as_csv(cells(rows, "kidney_disease", "{}.0".format)),
    "1E+00": lambda rows: as_csv(cells(rows, "kidney_disease", "{}E+00".format)),
    "day first": dates("%d.%m.%Y"),
    "month first": dates("%m/%d/%y", " %I:%M %p"),
    "month names": dates("%B %d, %Y"),
    "a local zone": dates("%Y-%m-%d", "T%H:%M:%S-05:00"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_csv_as_people_save_it(way, tmp_path, cache, clean):
    folder = save(tmp_path / "data", notes=SAVED[way](NOTES), labels=SAVED[way](LABELS))
    assert result(build(folder, cache)) == clean


def frame(rows):
    """With the types that pandas users have."""
    table = pd.DataFrame(rows[1:], columns=rows[0])
    table["time"] = pd.to_datetime(table["time"])
    if "kidney_disease" in table:
        return table.assign(time=table["time"].dt.date, kidney_disease=table["kidney_disease"] == "1")
    return table.astype({"category": "category"})


def objects(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in (["A title"], [], rows[0], *frame(rows).to_numpy().tolist()):
            sheet.append([cell.replace("\r", "_x000D_") if isinstance(cell, str) else cell for cell in row])
        for row in sheet.iter_rows(min_row=4):
            row[0].value, row[0].number_format = int(row[0].value), "000"
            if row[-1].data_type == "f":
                row[-1].data_type = "s"
    book.save(path)


FORMATS = {
    ".CSV": lambda rows, path: path.write_bytes(as_csv(rows).encode()),
    ".tsv.gz": lambda rows, path: path.write_bytes(gzip.compress(as_csv(rows, delimiter="\t").encode())),
    ".parquet": lambda rows, path: frame(rows).sample(frac=1, random_state=0).to_parquet(path),
    ".jsonl": lambda rows, path: path.write_text("\n\n".join(map(json.dumps, objects(rows)))),
    ".jsonl.gz": lambda rows, path: pd.DataFrame(objects(rows)).to_json(path, orient="records", lines=True),
    ".json": lambda rows, path: path.write_text(json.dumps(objects(rows), indent=1)),
    ".xlsx": lambda rows, path: workbook(path, Sheet2=rows),
}


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format(suffix, tmp_path, clean):
    folder = save(tmp_path / "it's [my] data*")
    FORMATS[suffix](NOTES, folder / f"Notes{suffix}")
    FORMATS[suffix](LABELS, folder / f"LABELS{suffix}")
    (folder / f"._Notes{suffix}").write_bytes(b"\0\5")
    assert result(build(folder, Cache(folder / "a=b [1]'"))) == clean


def test_one_workbook_with_a_sheet_for_each_table(tmp_path, cache, clean):
    workbook(tmp_path / "study.xlsx", Labels=LABELS, Notes=NOTES)
    assert result(build(tmp_path / "study.xlsx", cache)) == clean


def test_a_file_for_each_data_option(tmp_path, cache, clean):
    save(tmp_path, export=NOTES, aki_labels=LABELS)
    assert result(build([tmp_path / "aki_labels.csv", tmp_path / "export.csv"], cache)) == clean


def test_columns_with_other_names(tmp_path, cache, clean):
    notes = [["MRN", "Written", "category", "Body"], *NOTES[1:]]
    labels = [["MRN", "index_date", "kidney_disease", "comment"], *([*row, "fine"] for row in LABELS[1:])]
    names = {"patient_id": "mrn", "text": "body", "time": "written", "labels.time": "index_date"}
    options = ReadOptions(names | {"labels": "kidney_disease"})
    assert result(build(save(tmp_path / "data", notes=notes, labels=labels), cache, options)) == clean


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding(encoding, tmp_path, cache, clean):
    folder = save(tmp_path / "data", notes=as_csv(NOTES).encode(encoding), labels=as_csv(LABELS).encode(encoding))
    assert result(build(folder, cache, ReadOptions(encoding=encoding))) == clean


def test_notes_and_labels_in_one_table(tmp_path, cache):
    save(tmp_path, reports="patient_id,text,AKI,ward\na,one,1,3\nb,two,0,4\n")
    cohort = build(tmp_path / "reports.csv", cache, ReadOptions({"labels": "aki"}))
    assert (cohort.label_names, cohort.labels().tolist(), cohort.labels_file) == (("AKI",), [[1], [0]], "reports.csv")


@pytest.mark.parametrize("suffix", FORMATS)
def test_read_notes_numbers_the_data_rows_and_alters_no_text(suffix, tmp_path, cache):
    rows = [*NOTES[:3], ["009", "2024-01-02 00:00:00", "x", ""], *NOTES[3:]]
    file = tmp_path / f"notes{suffix}"
    if suffix == ".parquet":
        frame(rows).replace({"text": {"": None}}).to_parquet(file)
    else:
        FORMATS[suffix](rows, file)
    expected = {"note_id": list(range(25)), "text": [row[3] for row in rows[1:]]}
    assert pq.read_table(read_notes(file, ReadOptions(), cache)).to_pydict() == expected
    assert read_notes(tmp_path, ReadOptions(), cache) == read_notes(file, ReadOptions(), cache)


def test_read_notes_needs_only_text(tmp_path, cache):
    save(tmp_path, notes="time,text\n01/02/2024,a\n\n,b\n")
    assert pq.read_table(read_notes(tmp_path, ReadOptions(), cache))["text"].to_pylist() == ["a", "b"]


def test_an_edited_file_is_read_again(tmp_path, cache):
    folder = save(tmp_path / "data", notes="patient_id,text\na,x\n", labels="patient_id,y\na,1\n")
    assert build(folder, cache).labels().tolist() == [[1]]
    assert build(save(folder, labels="patient_id,y\na,0\n"), cache).labels().tolist() == [[0]]


def test_a_lone_notes_txt_or_patients_table_is_no_dataset(tmp_path):
    save(tmp_path, patients="patient_id\n1\n")
    assert custom.recognise(tmp_path) is None
    (tmp_path / "notes.txt").write_text("to do")
    assert custom.recognise(tmp_path) is None


def test_recognising_imports_no_heavy_library(tmp_path):
    save(tmp_path, notes=NOTES, labels=LABELS)
    code = (
        "import sys, pathlib; from bench.records.sources import meds, custom, codiesp\n"
        "[kind.recognise(pathlib.Path(sys.argv[1])) for kind in (meds, custom, codiesp)]\n"
        "print({'pyarrow', 'duckdb', 'pandas', 'openpyxl'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True) == "set()\n"
