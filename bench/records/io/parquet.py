"""Parquet. Numbers and times keep their types until they are read; every other column becomes text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.core.errors import UserError
from bench.records.io.as_text import column_text
from bench.records.io.header import ColumnSpec
from bench.records.io.rows import BATCH_CHARACTERS, BATCH_ROWS
from bench.records.io.table import NumberedColumns, RawTable


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowInvalid, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise UserError(f"{path.name} is damaged or is not a Parquet file.", "Copy or export it again.") from None


def column_names(path: Path) -> list[str]:
    with _opened(path) as file:
        return list(file.schema_arrow.names)


def _cells(column: pa.Array, place: str) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column
    try:
        texts = column_text(column)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise UserError(
            f"{place} holds values of the type {kind}.", "Store it as UTF-8 text, numbers or times."
        ) from None
    empty = pc.equal(texts, "")
    return pc.if_else(empty, None, texts) if empty.true_count else texts


def _batch_rows(metadata: pq.FileMetaData) -> int:
    """Fewer rows at a time where rows are long. Repeated text is stored once, so the file's own sizes may be low."""
    groups = (metadata.row_group(place) for place in range(metadata.num_row_groups))
    longest = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0)
    return int(max(1, min(BATCH_ROWS // 4, BATCH_CHARACTERS // (longest + 1))))


def open_parquet(path: Path, spec: ColumnSpec) -> RawTable:
    header = column_names(path)
    spec.find_header(path.name, [header])

    def read(places: Sequence[int]) -> Iterator[NumberedColumns]:
        """A row is left out if it is empty both in these columns and in those of the spec."""
        names, done = [header[place] for place in places], 0
        named = [header[place] for place in spec.places(header).values()]
        with _opened(path) as file:
            for batch in file.iter_batches(_batch_rows(file.metadata), columns=list(dict.fromkeys([*names, *named]))):
                numbers = pa.arange(done + 1, done + len(batch) + 1)
                done += len(batch)
                empty = reduce(pc.and_, (column.is_null(nan_is_null=True) for column in batch.columns))
                columns = [_cells(batch[name], f"{path.name}, column '{name}',") for name in names]
                if empty.true_count:
                    numbers, *columns = (column.filter(pc.invert(empty)) for column in (numbers, *columns))
                yield numbers, columns

    return RawTable.of(path.name, header, spec, read)
