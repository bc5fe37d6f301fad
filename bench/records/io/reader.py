"""Opens a table file of any format."""

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.records.io.dates import TimeColumn
from bench.records.io.files import format_of
from bench.records.io.header import ColumnSpec
from bench.records.io.kinds import TIME_KINDS, Kind
from bench.records.io.table import RawTable, RowBatch
from bench.records.io.times import TimeReader
from bench.records.io.values import READERS


def open_table(path: Path, spec: ColumnSpec) -> RawTable:
    """Find the header of a CSV, TSV, JSON Lines, Parquet or Excel file. An unknown suffix is read as CSV."""
    if not path.is_file():
        raise UserError(f"{path} is not a file.", "Check the path.")
    match format_of(path):
        case "parquet":
            from bench.records.io.parquet import open_parquet as opener
        case "workbook":
            from bench.records.io.excel import open_workbook as opener
        case "json":
            from bench.records.io.jsonl import open_json as opener
        case _:
            from bench.records.io.delimited import open_delimited as opener
    return opener(path, spec)


def time_columns(table: RawTable, kinds: Mapping[str, Kind]) -> list[TimeColumn]:
    return [TimeColumn(table, name, kind == "prediction time") for name, kind in kinds.items() if kind in TIME_KINDS]


def typed_column(batch: RowBatch, name: str, kind: Kind, times: TimeReader) -> pa.Array:
    """A column of a batch, read as its kind says. An empty cell is null."""
    if kind == "time":
        return times.times(batch, name)[0]
    return times.prediction_times(batch, name) if kind == "prediction time" else READERS[kind](batch, name)


def read_table(
    path: Path,
    required: Mapping[str, Kind],
    optional: Mapping[str, Kind] | None = None,
    others: Kind | None = None,
    options: ReadOptions | None = None,
    table: str = "",
) -> RowBatch:
    """Read a user's table whole, with typed columns.

    Args:
        path: A CSV, TSV, JSON Lines, Parquet or Excel file. `bench.records.frames.as_path` gives one for a DataFrame.
        required: The columns that the table must have, each with its `Kind`, as in `{"patient_id": "id"}`.
        optional: The columns that it may have. One that it lacks is all null, and is not `in batch.table`.
        others: The kind of every other column. Without it they are not read. `batch.table.others` names them.
        options: The user's column names, date order, encoding and time zone.
        table: The table's name in `--column TABLE.OURS=YOURS`, and that of its sheet in a workbook.

    Returns:
        All rows. `batch.columns` maps names to Arrow arrays, and `batch.refuse` names the row of a fault that the
        caller finds.
    """
    options, optional = options or ReadOptions(), optional or {}
    raw = open_table(path, ColumnSpec(tuple(required), tuple(optional), options, table))
    kinds = {**required, **optional, **(dict.fromkeys(raw.others, others) if others else {})}
    batch, times = raw.whole(list(kinds)), TimeReader(options, time_columns(raw, kinds))
    return RowBatch(raw, batch.rows, {name: typed_column(batch, name, kind, times) for name, kind in kinds.items()})
