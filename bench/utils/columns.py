"""Changing one column of an Arrow table."""

import pyarrow as pa


def with_column(table: pa.Table, name: str, column: pa.Array) -> pa.Table:
    """The table with this column in place of the one of that name, or at the end if there is none."""
    return pa.table({**{other: table[other] for other in table.column_names}, name: column})
