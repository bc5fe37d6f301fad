"""The way from a user's `features` or `events` to the records' table: through a file with a row for each cell."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from bench.records.io.table import RawTable, RowBatch
from bench.records.io.times import TimeReader
from bench.records.io.values import ids
from bench.records.sources.custom.cells import CELLS, read_cells

CELLS_AT_ONCE = 1 << 18


def row_keys(batch: RowBatch, times: TimeReader, by_visit: bool) -> dict[str, pa.Array]:
    """The columns of `CELLS` that a row's cells share."""
    time, date_only = times.times(batch)
    visits = ids(batch, "visit_id", required=False) if by_visit else pa.nulls(len(batch), pa.string())
    keys = {"row": batch.rows, "patient_id": ids(batch, "patient_id"), "visit_id": visits}
    return keys | {"time": time, "date_only": date_only}


@contextmanager
def staged(database: DuckDBPyConnection, table: RawTable, parts: Iterable[pa.Table], path: Path) -> Iterator[None]:
    """Gives the database the views `cells` and `cell_values`. A part may lack columns of `CELLS`."""
    draft, held, count = path.with_suffix(".cells"), [CELLS.empty_table()], 0
    with pq.ParquetWriter(draft, CELLS, write_statistics=False) as writer:
        for part in parts:
            held.append(part)
            if count // CELLS_AT_ONCE < (count := count + len(part)) // CELLS_AT_ONCE:
                writer.write_table(pa.concat_tables(held, promote_options="default").combine_chunks())
                del held[1:]
        writer.write_table(pa.concat_tables(held, promote_options="default").combine_chunks())
    database.read_parquet(str(draft), hive_partitioning=False).create_view("cells")
    read_cells(database, table)
    yield
    draft.unlink()


def write_values(database: DuckDBPyConnection, path: Path, kept: str) -> None:
    """Write those of `cell_values` that meet an SQL condition. A patient who has none gets a row with no code."""
    columns = "patient_id, visit_id, time, NULL::TIMESTAMP AS store_time, date_only, code, number"
    values = f"FROM cell_values WHERE {kept}"
    others = f"SELECT DISTINCT patient_id FROM cells EXCEPT SELECT DISTINCT patient_id {values}"
    database.sql(f"SELECT {columns} {values} UNION ALL BY NAME ({others})").write_parquet(str(path))
