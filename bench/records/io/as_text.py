"""Typed cells as the text that a CSV file would hold, so that every format is read by the same rules.

A whole float loses its `.0`. One that is too large to be exact keeps an exponent, by which `values.ids` knows it.
"""

import pyarrow as pa


def cell_text(value: object, exact_below: float = 2.0**53) -> str:
    if isinstance(value, float):
        if not value.is_integer():
            return "" if value != value else str(value)
        return str(int(value)) if abs(value) < exact_below else f"{value:.16e}"
    return "" if value is None else str(value)


def column_text(column: pa.Array) -> pa.Array:
    """Arrow raises its own error for a type that has no text, such as a list."""
    if pa.types.is_floating(column.type):
        exact_below = 2.0 ** (53 if pa.types.is_float64(column.type) else 24)
        distinct = column.cast(pa.float64()).dictionary_encode()
        texts = [cell_text(value, exact_below) or None for value in distinct.dictionary.to_pylist()]
        return pa.array(texts, pa.string()).take(distinct.indices)
    if isinstance(column.type, pa.UuidType):
        return pa.array([value and str(value) for value in column.to_pylist()], pa.string())
    return column.cast(pa.string())
