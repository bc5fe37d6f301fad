"""The one CSV writer. What it writes is safe to open in a spreadsheet."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.utils.atomic import private_file

BATCH_ROWS = 1 << 16
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"
_NEEDS_QUOTES = r'[",;\t\r\n]'


def write_csv(table: pa.Table | pa.RecordBatchReader, path: Path) -> None:
    """Write a file that only its owner can read, and that is whole or absent.

    Times are `YYYY-MM-DD HH:MM:SS`, booleans 0 or 1, and missing values empty. Text that a spreadsheet would run as a
    formula gets a leading apostrophe.
    """
    with private_file(path) as file:
        file.write(_lines([pa.array([name]) for name in table.schema.names]))
        for batch in table.to_batches(BATCH_ROWS) if isinstance(table, pa.Table) else table:
            if len(batch):
                file.write(_lines(batch.columns))


def _lines(columns: Sequence[pa.Array]) -> pa.Buffer:
    cells = [_cells(column) for column in columns]
    as_empty = pc.JoinOptions(null_handling="replace")
    cells[-1] = pc.binary_join_element_wise(cells[-1], "\n", "", options=as_empty)
    lines = pc.binary_join_element_wise(*cells, ",", options=as_empty)
    _, offsets, characters = lines.buffers()
    return characters[: int(np.frombuffer(offsets, np.int32)[len(lines)])]


def _cells(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        if len(column.dictionary) > len(column):
            return _cells(column.dictionary_decode())
        return _cells(column.dictionary).take(column.indices)
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        distinct = column.cast(pa.string()).dictionary_encode()
        return _as_text(distinct.dictionary).take(distinct.indices)
    if pa.types.is_boolean(kind):
        return pa.array(["0", "1"]).take(column.cast(pa.int8()))
    if pa.types.is_timestamp(kind):
        column = pc.floor_temporal(column, unit="second").cast(pa.timestamp("s"))
    if pa.types.is_floating(kind):
        column = pc.if_else(pc.is_nan(column), None, column)
    return column.cast(pa.string())


def _as_text(texts: pa.Array) -> pa.Array:
    runs = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NUMBER))
    texts = pc.if_else(runs, pc.binary_join_element_wise("'", texts, ""), texts)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, _NEEDS_QUOTES), quoted, texts)
