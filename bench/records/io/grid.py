"""What every format is brought to: a header, and batches of numbered rows of text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from bench.core.errors import UserError
from bench.records.io import limits
from bench.utils.names import normalise_name

BATCH_ROWS = 1 << 16
BATCH_CHARACTERS = 1 << 24
_NOTHING = " \t\r\n\xa0-=_`"

Row = tuple[int, list[str]]
Batch = tuple[pa.Array, list[pa.Array]]
"""The rows' numbers, and the columns that were asked for."""


@dataclass(frozen=True)
class Grid:
    name: str
    """The file, and the sheet if there are several, as messages name them."""
    header: list[str]
    batches: Callable[[Sequence[int]], Iterator[Batch]]
    """Reads the columns at these places."""


def as_text(value: object) -> str:
    """A typed cell as it would be typed: the id 7 is `7`, even where a program stored it as 7.0."""
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return "" if value is None else str(value)


def grid_of_rows(name: str, header: list[str], rows: Callable[[], Iterable[Row]], fewest: int = 0) -> Grid:
    """The grid of a format that is read row by row. A row with under `fewest` cells is refused."""

    def batches(places: Sequence[int]) -> Iterator[Batch]:
        numbers, held, characters = [], [], 0
        for number, row, size in _data_rows(name, header, rows(), fewest):
            numbers.append(number)
            held.append(row)
            characters += size
            if len(held) == BATCH_ROWS or characters > BATCH_CHARACTERS:
                yield _batch(name, numbers, held, places)
                numbers, held, characters = [], [], 0
        if held:
            yield _batch(name, numbers, held, places)

    return Grid(name, header, batches)


def _data_rows(name: str, header: list[str], rows: Iterable[Row], fewest: int) -> Iterator[tuple[int, list[str], int]]:
    """Rows of the header's width, with their sizes. Empty rows, ruled lines and repeats of the header are no data."""
    width, header_size, folded = len(header), len("".join(header)), normalise_name("".join(header))
    for number, row in rows:
        joined = "".join(row)
        if not joined.lstrip(_NOTHING) or (0 <= len(joined) - header_size <= 1 and _repeats(row, header, folded)):
            continue
        if len(joined) > limits.CELL_CHARACTERS and max(map(len, row)) > limits.CELL_CHARACTERS:
            raise limits.long_cell(name, number)
        if len(row) != width:
            if len(row) < fewest or "".join(row[width:]).strip():
                raise UserError(
                    f"{name}, row {number}, does not have the header's {width} cells, but {len(row)}.",
                    "Put quotes around text that holds the separator or a line break. Remove rows that are not data.",
                )
            row = row[:width] + [""] * (width - len(row))
        yield number, row, len(joined) + 50 * width


def _repeats(row: list[str], header: list[str], folded: str) -> bool:
    return row[0].endswith(header[0]) and normalise_name("".join(row)) == folded


def _batch(name: str, numbers: list[int], rows: list[list[str]], places: Sequence[int]) -> Batch:
    try:
        columns = [pa.array([row[place] for row in rows], pa.string()) for place in places]
    except UnicodeEncodeError as error:
        number = next(number for number, row in zip(numbers, rows, strict=True) if error.object in row)
        raise UserError(
            f"{name}, row {number}, holds half of a Unicode character.", "Export it again without cutting text short."
        ) from None
    return pa.array(numbers, pa.int64()), columns
