import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given
from hypothesis import strategies as st

from bench.core.records import ReadOptions
from bench.records.io.header import ColumnSpec
from bench.records.io.table import open_table
from bench.records.io.values import trimmed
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
    assert open_table(file, ColumnSpec(("id", "text"))).whole(["text"])["text"].to_pylist() == texts
