"""Excel workbooks: the sheet that holds the table, and each cell as Excel shows it."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape
from openpyxl.utils.exceptions import InvalidFileException

from bench.core.errors import UserError
from bench.records.io import limits
from bench.records.io.as_text import cell_text
from bench.records.io.files import unreadable_workbook
from bench.records.io.header import ColumnSpec
from bench.records.io.rows import NumberedRow, columns_of_rows
from bench.records.io.table import NumberedColumns, RawTable
from bench.utils.names import normalise_name
from bench.utils.progress import progress

EXACT_BELOW = 1e15
"""Excel keeps 15 digits of a number."""


@contextmanager
def _sheets(path: Path) -> Iterator[list[Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.HELD_BYTES:
                raise limits.too_large(path.name, limits.HELD_BYTES, "bytes unpacked", "Save it as CSV or Parquet.")
        with warnings.catch_warnings(action="ignore"):  # they are about styles and extensions, which are not read
            book = openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            yield book.worksheets
    except (zipfile.BadZipFile, zlib.error, InvalidFileException, KeyError, SyntaxError, ValueError, IndexError):
        raise unreadable_workbook(path) from None


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return str(unescape(value))
    if isinstance(value, datetime) and value.time() == time():
        shows_clock = "h" in re.sub(r'"[^"]*"|\[[^]]*]', "", cell.number_format.lower())
        return str(value if shows_clock else value.date())
    if type(value) in (int, float) and abs(value) >= EXACT_BELOW:
        return cell_text(float(value), EXACT_BELOW)
    if type(value) is int and not cell.number_format.strip("0"):
        return str(value).zfill(len(cell.number_format))  # the format 000 shows the id 7 as 007
    return cell_text(value)


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state a size that is wrong
    return ([_shown(cell) for cell in row] for row in sheet.iter_rows())


def open_workbook(path: Path, spec: ColumnSpec) -> RawTable:
    """The sheet that is named after the table, or else the only visible one that has its columns."""
    with _sheets(path) as sheets:
        named = [sheet for sheet in sheets if normalise_name(sheet.title) == spec.table]
        candidates = named or [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        heads = {sheet.title: list(islice(_rows(sheet), limits.TITLE_ROWS)) for sheet in candidates}
    fitting = [title for title, head in heads.items() if not all(map(spec.lacking, head))]
    if len(fitting) > 1:
        raise UserError(
            f"{len(fitting)} sheets of {path.name} have the columns {', '.join(spec.required)}.",
            f"Name the right one '{spec.table}'." if spec.table else "Keep only one of them.",
        )
    titles = fitting or list(heads)
    name = f"{path.name} (sheet '{titles[0]}')" if len(titles) == 1 < len(sheets) else path.name
    above = spec.find_header(name, (row for title in titles for row in heads[title]))
    header = heads[titles[0]][above]

    def rows() -> Iterator[NumberedRow]:
        with _sheets(path) as sheets, progress(f"Reading {name}") as advance:
            sheet = next(sheet for sheet in sheets if sheet.title == titles[0])
            for number, cells in islice(enumerate(_rows(sheet), 1), above + 1, None):
                yield number, cells[: len(header)]  # a remark beside the table is in no column
                advance(1)

    def read(places: Sequence[int]) -> Iterator[NumberedColumns]:
        return columns_of_rows(name, header, rows(), places)

    return RawTable.of(name, header, spec, read)
