"""Turns rows that come one at a time, from a workbook or an irregular CSV file, into columns."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from bench.core.errors import UserError
from bench.records.io.table import NumberedColumns
from bench.utils.names import normalise_name

BATCH_ROWS = 1 << 16
BATCH_CHARACTERS = 1 << 24
FILLER = " \t\r\n\xa0=_`-"
"""A row of only these characters is empty, or is a ruled line."""

NumberedRow = tuple[int, list[str]]


def columns_of_rows(
    name: str, header: Sequence[str], rows: Iterable[NumberedRow], places: Sequence[int], fewest: int = 0
) -> Iterator[NumberedColumns]:
    """Empty rows, ruled lines and repeats of the header are left out. A row with under `fewest` cells is refused."""
    width, titles = len(header), "".join(header)
    numbers, held, characters = [], [], 0
    for number, row in rows:
        joined = "".join(row)
        if not joined.lstrip(FILLER) or (
            0 <= len(joined) - len(titles) <= 1  # a repeated header may begin with a byte-order mark
            and row[0].endswith(header[0])
            and normalise_name(joined) == normalise_name(titles)
        ):
            continue
        if len(row) != width:
            if len(row) < fewest or "".join(row[width:]).strip():
                raise UserError(
                    f"{name}, row {number}, does not have the header's {width} cells, but {len(row)}.",
                    "Put quotes around text that holds the separator or a line break, and remove rows that are not"
                    " data. If it is the last row, the file may be cut short.",
                )
            row = row[:width] + [""] * (width - len(row))
        numbers.append(number)
        held.append(row)
        characters += len(joined) + 50 * width
        if len(held) == BATCH_ROWS or characters > BATCH_CHARACTERS:
            yield _columns(name, numbers, held, places)
            numbers, held, characters = [], [], 0
    if held:
        yield _columns(name, numbers, held, places)


def half_character(name: str, row: int) -> UserError:
    return UserError(
        f"{name}, row {row}, holds half of a Unicode character.", "Export it again without cutting text short."
    )


def _columns(name: str, numbers: list[int], rows: list[list[str]], places: Sequence[int]) -> NumberedColumns:
    try:
        columns = [pa.array([row[place] or None for row in rows], pa.string()) for place in places]
    except UnicodeEncodeError as error:
        number = next(number for number, row in zip(numbers, rows, strict=True) if error.object in row)
        raise half_character(name, number) from None
    return pa.array(numbers, pa.int64()), columns
