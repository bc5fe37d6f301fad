"""CSV and its kin: any common separator and line end, with or without lines above the header."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

from bench.core.errors import UserError
from bench.records.io import limits
from bench.records.io.files import open_text, wrong_encoding
from bench.records.io.header import ColumnSpec

SEPARATORS = ",\t;|"
HEADER_CHARACTERS = 1 << 17
_SPACES_AFTER_QUOTE = re.compile(r'(?<=")[ \t]+(?=[\r\n]*\Z)')


@dataclass(frozen=True)
class Layout:
    separator: str
    skip: int
    """The lines above the header."""
    header: list[str]
    spaced: bool
    """Whether a space follows each separator."""
    padded: bool
    """Whether spaces end each line."""


def _lines(file: TextIO, longest: int) -> Iterator[str]:
    return iter(partial(file.readline, longest), "")


def allow_fields_of(characters: int) -> None:
    """The csv module's limit belongs to the whole process, so it is only ever raised."""
    csv.field_size_limit(max(characters, csv.field_size_limit()))


def find_layout(path: Path, spec: ColumnSpec) -> Layout:
    """The first line that names every required column, under whichever separator makes it do so."""
    allow_fields_of(limits.CELL_CHARACTERS)
    with open_text(path, spec.options.encoding) as file:
        head = list(islice(_lines(file, HEADER_CHARACTERS), limits.TITLE_ROWS))
    tried = []
    for skip, line in enumerate(head):
        for separator in SEPARATORS:
            row = next(csv.reader(head[skip:], delimiter=separator, skipinitialspace=True))
            if not spec.lacking(row):
                spaced = 0 < line.count(separator) == line.count(f"{separator} ")
                return Layout(separator, skip, row, spaced, line.rstrip("\r\n").endswith(" "))
            tried.append(row)
    if head and "\0" in head[0]:
        raise wrong_encoding(path, spec.options.encoding)
    raise spec.not_found(path.name, tried)


def _unpadded(lines: Iterator[str]) -> Iterator[str]:
    """The lines without spaces after the quote that closes a row."""
    quotes = 0
    for line in lines:
        quotes += line.count('"')
        yield line if quotes % 2 else _SPACES_AFTER_QUOTE.sub("", line)


def _parsed(path: Path, encoding: str, layout: Layout, quoted: bool) -> Iterator[list[str]]:
    with open_text(path, encoding) as file:
        lines = islice(_lines(file, 2 * limits.CELL_CHARACTERS + HEADER_CHARACTERS), layout.skip, None)
        yield from csv.reader(
            _unpadded(lines) if layout.padded else lines,
            delimiter=layout.separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=layout.spaced,
            strict=True,
        )


def _is_quoted(path: Path, encoding: str, layout: Layout) -> bool:
    """Databases write TSV in which a quote is a character like any other. Such a file does not parse as quoted."""
    if layout.separator != "\t":
        return True
    try:
        for _ in islice(_parsed(path, encoding, layout, quoted=True), limits.ROWS + 1):
            pass
    except csv.Error:
        return False
    return True


def rows(path: Path, encoding: str, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Each row from the header on, with its number as a spreadsheet shows it."""
    number = layout.skip
    try:
        parsed = _parsed(path, encoding, layout, _is_quoted(path, encoding, layout))
        for number, row in enumerate(parsed, layout.skip + 1):
            yield number, row
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.long_cell(path.name, number + 1) from None
        raise UserError(
            f"{path.name}, row {number + 1}, has a quote that is not closed where its cell ends.",
            'Write a quote inside a quoted cell twice (""), and check that the file is not cut short.',
        ) from None
