import csv
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.core.errors import UserError
from bench.utils.csv_writer import write_csv


def test_how_each_type_is_written(tmp_path):
    table = {
        "id": pa.array(["007", None]).dictionary_encode(),
        "time": [datetime(2024, 1, 2, 23, 59, 59, 999999), None],
        "kept": [True, None],
        "risk": [0.25, float("nan")],
        "change": [-3, None],
    }
    write_csv(pa.table(table), tmp_path / "new/out.csv")
    assert (
        tmp_path / "new/out.csv"
    ).read_text() == "id,time,kept,risk,change\n007,2024-01-02 23:59:59,1,0.25,-3\n,,,,\n"
    assert (tmp_path / "new/out.csv").stat().st_mode & 0o777 == 0o600


def test_formulas_stay_text(tmp_path):
    write_csv(pa.table({"=1+1": ["@SUM(A1)", " +A1", "-2+3", "-2", "a=b", "a;=1"]}), tmp_path / "out.csv")
    lines = ["'=1+1", "'@SUM(A1)", "' +A1", "'-2+3", "-2", "a=b", '"a;=1"']
    assert (tmp_path / "out.csv").read_text().splitlines() == lines


@given(st.lists(st.text('a ,;"\r\n\té').map("x{}".format)))
def test_text_comes_back(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("csv") / "out.csv"
    write_csv(pa.table({"a": pa.array(texts, pa.string()), "b": pa.array(texts, pa.large_string())}).to_reader(2), path)
    with path.open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [["a", "b"], *([text, text] for text in texts)]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    def batches():
        yield pa.record_batch({"a": [1]})
        raise KeyboardInterrupt

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_csv(pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), batches()), tmp_path / "out.csv")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(UserError, match="cannot be written"):
        write_csv(pa.table({"a": [1]}), tmp_path)


def test_an_open_descriptor_keeps_what_its_file_held(tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    with (tmp_path / "log").open("a") as file:
        write_csv(pa.table({"a": [1]}), Path(f"/dev/fd/{file.fileno()}"))
    assert (tmp_path / "log").read_text() == "earlier\na\n1\n"
