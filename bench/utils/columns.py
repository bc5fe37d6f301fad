"""Changing the columns of an Arrow table."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def with_columns(table: pa.Table, columns: Mapping[str, pa.Array]) -> pa.Table:
    """The table with these columns in place of those of the same names. New ones go at the end."""
    return pa.table({**{name: table[name] for name in table.column_names}, **columns})


def with_column(table: pa.Table, name: str, column: pa.Array) -> pa.Table:
    return with_columns(table, {name: column})


def list_column(matrix: NDArray[Any]) -> pa.Array:
    """A column that holds each row of a matrix as a list of fixed size."""
    if matrix.size:
        return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])
    return pa.array([[]] * len(matrix), pa.list_(pa.from_numpy_dtype(matrix.dtype), matrix.shape[1]))


def repeats(values: pa.Array) -> pa.Array:
    """Which values are equal to an earlier one. It is null where the value is."""
    return pc.not_equal(pc.index_in(values, values, skip_nulls=True), pa.arange(0, len(values)))
