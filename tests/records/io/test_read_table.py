import csv
import io
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.records.io import blocks, reader
from bench.records.io.header import ColumnSpec
from bench.records.io.reader import open_table
from bench.records.io.words import trimmed
from tests.records.own_data import as_csv


def read_table(path, required, optional=()):
    names = [*required, *optional]
    cells = open_table(path, ColumnSpec(tuple(required), tuple(optional), ReadOptions())).whole(names)
    return pa.table({name: trimmed(cells[name]) for name in names})


def test_a_typed_table_with_short_rows(tmp_path):
    file = tmp_path / "terms.txt"
    file.write_text("My terms\nConcept; Term; Parents\nc1; fever ; c0\nc2; cough\n")
    assert read_table(file, ["concept", "term"], ["group", "parents"]).to_pydict() == {
        "concept": ["c1", "c2"],
        "term": ["fever", "cough"],
        "group": [None, None],
        "parents": ["c0", None],
    }


def test_quotes_are_text_in_a_tsv_that_was_written_without_quoting(tmp_path):
    file = tmp_path / "notes.tsv"
    file.write_text('id\ttext\n1\t"Fine" she said\n2\t"Open\n3\tclosed\n')
    assert read_table(file, ["text"])["text"].to_pylist() == ['"Fine" she said', '"Open', "closed"]


def test_whole_numbers_lose_their_point(tmp_path):
    pq.write_table(pa.table({"id": [7.0, 12345678901234.0, 0.5]}), tmp_path / "ids.parquet")
    (tmp_path / "ids.jsonl").write_text('{"id": 7.0}\n{"ID": 12345678901234}\n{"id": 0.5, "late": true}')
    for name in ("ids.parquet", "ids.jsonl"):
        assert read_table(tmp_path / name, ["id"])["id"].to_pylist() == ["7", "12345678901234", "0.5"]
    assert read_table(tmp_path / "ids.jsonl", ["id"], ["late"])["late"].to_pylist() == [None, None, "True"]


@given(st.lists(st.text('a ,;|\t"\r\n\\é\u2028\0', max_size=12), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_any_text_comes_back_unaltered(tmp_path_factory, texts, separator):
    file = tmp_path_factory.mktemp("text") / "notes.csv"
    file.write_bytes(as_csv([["id", "text"], *enumerate(texts)], delimiter=separator).encode())
    assert open_table(file, ColumnSpec(("id", "text"))).whole(["text"])["text"].fill_null("").to_pylist() == texts


LINES = st.sampled_from(["1,a", '2,"b\nc"', '3,5" tall', '4,"x ""y"""', "5", "", ",", "id,text", "--,--", "6,z,"])


@given(st.lists(st.tuples(LINES, st.sampled_from(["\n", "\r\n"])), max_size=20), st.integers(1, 40))
def test_rows_and_their_numbers_do_not_depend_on_the_blocks(tmp_path_factory, lines, block):
    file, text = tmp_path_factory.mktemp("blocks") / "notes.csv", "id,text\n" + "".join(map("".join, lines))
    file.write_bytes(text.encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "FIRST_BLOCK", 8 + block)
        patch.setattr(blocks, "BLOCK", block)
        batch = open_table(file, ColumnSpec(("id",), ("text",))).whole(["id", "text"])
    rows = enumerate(csv.reader(io.StringIO(text, newline="")), 1)
    expected = [(number, *[*row, None][:2]) for number, row in rows if row and row[0].isdigit()]
    assert list(zip(*(one.to_pylist() for one in (batch.rows, batch["id"], batch["text"])), strict=True)) == expected


def test_a_table_with_typed_columns(tmp_path):
    file = tmp_path / "risks.csv"
    file.write_text("Risks\nMRN;Time;Seen;AKI;Sepsis\n007;25.03.2024;yes;0,25;1e-3\n8;01.04.2024 10:00;;NA;1\n")
    optional = {"time": "prediction time", "seen": "yes/no", "visit_id": "optional id"}
    batch = reader.read_table(file, {"patient_id": "id"}, optional, "number", ReadOptions({"patient_id": "MRN"}))
    assert pa.table(batch.columns).to_pydict() == {
        "patient_id": ["007", "8"],
        "time": [datetime(2024, 3, 25, 23, 59, 59, 999999), datetime(2024, 4, 1, 10)],
        "seen": [True, None],
        "visit_id": [None, None],
        "AKI": [0.25, None],
        "Sepsis": [0.001, 1],
    }
    assert (batch.rows.to_pylist(), batch.table.others) == ([3, 4], ("AKI", "Sepsis"))
    with pytest.raises(UserError, match=r"risks.csv, column 'Seen', row 3: it is not a number"):
        reader.read_table(file, {"seen": "number"})


def test_an_id_too_long_for_a_float_is_refused(tmp_path):
    pq.write_table(pa.table({"id": [1.0, 2.0**53]}), tmp_path / "64.parquet")
    pq.write_table(pa.table({"id": pa.array([1, 2**24], pa.float32())}), tmp_path / "32.parquet")
    (tmp_path / "ids.jsonl").write_text('{"id": 1}\n{"id": 9007199254740993.0}')
    pd.DataFrame({"id": [1234567890123450]}).to_excel(tmp_path / "ids.xlsx", index=False)
    for file in tmp_path.iterdir():
        with pytest.raises(UserError, match="row 2: the id is a rounded number"):
            reader.read_table(file, {"id": "id"})
