"""Parquet, with its typed columns written as text so that they are read like those of any other format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.core.errors import UserError
from bench.records.io import limits
from bench.records.io.grid import BATCH_CHARACTERS, BATCH_ROWS, Batch, Grid
from bench.records.io.header import ColumnSpec


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowInvalid, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise UserError(f"{path.name} is damaged or is not a Parquet file.", "Copy or export it again.") from None


def _column_text(column: pa.Array, place: str) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    try:
        if pa.types.is_floating(column.type):
            numbers = pc.if_else(pc.is_nan(column), None, column.cast(pa.float64()))
            whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), 2.0**63))
            integers = pc.if_else(whole, numbers, None).cast(pa.int64())
            return pc.coalesce(integers.cast(pa.string()), numbers.cast(pa.string()))
        if isinstance(column.type, pa.UuidType):
            return pa.array([value and str(value) for value in column.to_pylist()], pa.string())
        return column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise UserError(
            f"{place} holds values of the type {column.type}.", "Store it as UTF-8 text, numbers or times."
        ) from None


def _check_lengths(name: str, numbers: pa.Array, texts: pa.Array) -> None:
    if texts.nbytes > limits.CELL_CHARACTERS:
        long = numbers.filter(pc.greater(pc.utf8_length(texts), limits.CELL_CHARACTERS))
        if len(long):
            raise limits.long_cell(name, long[0].as_py())


def _batch_rows(metadata: pq.FileMetaData) -> int:
    """Fewer rows at a time where rows are long. Repeated text is stored once, so the file's own sizes may be low."""
    groups = (metadata.row_group(place) for place in range(metadata.num_row_groups))
    longest = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0)
    return int(max(1, min(BATCH_ROWS // 4, BATCH_CHARACTERS // (longest + 1))))


def parquet_grid(path: Path, spec: ColumnSpec) -> Grid:
    with open_parquet(path) as file:
        header: list[str] = file.schema_arrow.names
    if spec.lacking(header):
        raise spec.not_found(path.name, [header])

    def batches(places: Sequence[int]) -> Iterator[Batch]:
        names, done = [header[place] for place in places], 0
        named = [header[place] for place in spec.places(header).values()]
        with open_parquet(path) as file:
            for batch in file.iter_batches(_batch_rows(file.metadata), columns=list(dict.fromkeys([*names, *named]))):
                numbers = pa.array(np.arange(done + 1, done + len(batch) + 1))
                done += len(batch)
                columns = [_column_text(batch[name], f"{path.name}, column '{name}',") for name in names]
                for column in columns:
                    _check_lengths(path.name, numbers, column)
                filled = reduce(pc.or_, (pc.invert(column.is_null(nan_is_null=True)) for column in batch.columns))
                yield numbers.filter(filled), [column.filter(filled) for column in columns]

    return Grid(path.name, header, batches)
