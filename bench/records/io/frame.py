"""A DataFrame as a Parquet file, so that it is read, and checked, like any other table."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bench.core.errors import UserError
from bench.records.io.as_text import cell_text
from bench.records.io.rows import half_character


def _column(column: pd.Series, name: str) -> pa.Array:
    """Mixed objects become text one by one. Arrow would give all the type of the first, and drop a time or a zone."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    inferred = pd.api.types.infer_dtype(column)
    nested = column.dtype == object and any(map(pd.api.types.is_list_like, column.dropna().iloc[:1]))
    if column.dtype.kind in "biufM" or inferred in ("string", "bytes") or nested:
        with suppress(pa.ArrowException, TypeError, UnicodeError):
            return pa.array(column, from_pandas=True)
    cells = (float(value) if isinstance(value, np.floating) else value for value in column)
    texts = [None if empty else cell_text(cell) for cell, empty in zip(cells, column.isna(), strict=True)]
    try:
        return pa.array(texts, pa.string())
    except UnicodeEncodeError as error:
        raise half_character(name, texts.index(error.object) + 1) from None


def _arrow(frame: Any, name: str) -> pa.Table:
    """A DataFrame, or anything that Arrow can read, as a table. An index that has a name becomes a column."""
    if isinstance(frame, pd.DataFrame):
        levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
        columns = [*((level, frame.index.get_level_values(level).to_series()) for level in levels), *frame.items()]
        return pa.table([_column(column, name) for _, column in columns], [str(title) for title, _ in columns])
    if hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pd.Series):
        with suppress(pa.ArrowException):
            return pa.table(frame)
    raise UserError(
        f"'{name}' is given as a {type(frame).__name__}, which is not a table.",
        "Give a path, a pandas DataFrame or an Arrow table.",
    )


def parquet_bytes(frame: Any, name: str) -> pa.Buffer:
    """A frame as Parquet. The same content gives the same bytes. `name` is the table's, for messages."""
    sink = pa.BufferOutputStream()
    pq.write_table(_arrow(frame, name).replace_schema_metadata(), sink, write_statistics=False)
    return sink.getvalue()
