import duckdb
import pytest

from bench.utils.database import connect, shared_engine

TABLES = "SELECT table_name FROM duckdb_tables()"


def test_databases_of_a_shared_engine_are_apart_and_end_with_it(tmp_path):
    with shared_engine(tmp_path / "spill"):
        first, second = connect(), connect()
        first.execute("CREATE TABLE notes AS SELECT 1")
        second.execute("CREATE TABLE notes AS SELECT 2")
        assert [each.sql("FROM notes").fetchall() for each in (first, second)] == [[(1,)], [(2,)]]
    with pytest.raises(duckdb.Error):
        first.execute("FROM notes")
    with shared_engine(tmp_path / "spill"):
        assert connect().sql(TABLES).fetchall() == []


def test_each_use_of_a_shared_engine_spills_to_its_own_folder(tmp_path):
    for spill in (tmp_path / "first", tmp_path / "second"):
        with shared_engine(spill):
            database = connect()
            database.execute("SET threads = 1; SET memory_limit = '20MB'")
            database.execute("CREATE TEMP TABLE large AS SELECT md5(i::VARCHAR) FROM range(600000) numbers(i)")
            assert any(spill.iterdir())
