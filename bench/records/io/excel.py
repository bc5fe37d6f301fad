"""Excel workbooks: the sheet that holds the table, and each cell as Excel shows it."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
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
from bench.records.io.files import unreadable_workbook
from bench.records.io.grid import Grid, Row, as_text, grid_of_rows
from bench.records.io.header import ColumnSpec
from bench.utils.names import normalise_name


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
    if type(value) is int and not cell.number_format.strip("0"):
        return str(value).zfill(len(cell.number_format))  # the format 000 shows the id 7 as 007
    return as_text(value)


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state a size that is wrong
    return ((number, [_shown(cell) for cell in row]) for number, row in enumerate(sheet.iter_rows(), 1))


def workbook_grid(path: Path, spec: ColumnSpec) -> Grid:
    """The sheet that is named after the table, or else the only visible one that has its columns."""
    with _sheets(path) as sheets:
        named = [sheet for sheet in sheets if normalise_name(sheet.title) == spec.table]
        candidates = named or [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        heads = {sheet.title: list(islice(_rows(sheet), limits.TITLE_ROWS)) for sheet in candidates}
    headers = {title: next((row for row in head if not spec.lacking(row[1])), None) for title, head in heads.items()}
    found = [(title, row) for title, row in headers.items() if row]
    if not found:
        name = f"{path.name} (sheet '{named[0].title}')" if named else path.name
        raise spec.not_found(name, (cells for head in heads.values() for _, cells in head))
    if len(found) > 1:
        raise UserError(
            f"{len(found)} sheets of {path.name} have the columns {', '.join(spec.required)}.",
            f"Name the right one '{spec.table}'." if spec.table else "Keep only one of them.",
        )
    [(title, (number, header))] = found

    def rows() -> Iterator[Row]:
        with _sheets(path) as sheets:
            sheet = next(sheet for sheet in sheets if sheet.title == title)
            for place, cells in islice(_rows(sheet), number, None):
                yield place, cells[: len(header)]  # a remark beside the table is in no column

    return grid_of_rows(path.name if len(sheets) == 1 else f"{path.name} (sheet '{title}')", header, rows)
