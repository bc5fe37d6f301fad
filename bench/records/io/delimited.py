"""CSV and TSV, with any common separator and line end, and with or without lines above the header.

pyarrow parses each block of regular rows, on several threads. Python's `csv` module reads the blocks that pyarrow would
reject or misread, such as those with short rows, empty rows or stray quotes, and it names the row of any fault.
"""

import csv
import io
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, product
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bench.core.errors import UserError
from bench.records.io import limits
from bench.records.io.blocks import line_blocks, opening, wrong_encoding
from bench.records.io.header import ColumnSpec
from bench.records.io.quoting import RowBlocks
from bench.records.io.rows import FILLER, NumberedRow, columns_of_rows
from bench.records.io.table import NumberedColumns, RawTable
from bench.utils.threads import in_order

SEPARATORS = ",\t;|"
THREADS = 3
"""Threads that parse, while the caller's thread unpacks. That one sets the pace, so more would only wait."""
_SPACES_AFTER_QUOTE = re.compile(r'(?<=")[ \t]+(?=[\r\n]*\Z)')


def _lines(blocks: Iterable[bytes]) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(block.decode(), newline="") for block in blocks)


def _unpadded(lines: Iterable[str]) -> Iterator[str]:
    """The lines without spaces after the quote that closes a row."""
    quotes = 0
    for line in lines:
        quotes += line.count('"')
        yield line if quotes % 2 else _SPACES_AFTER_QUOTE.sub("", line)


@dataclass(frozen=True)
class _CsvFile:
    path: Path
    spec: ColumnSpec
    separator: str
    header: list[str]
    """Up to the last column that has a name."""
    width: int
    """The header's cells, with any empty ones at its end."""
    header_row: int
    start: int
    """Where the rows begin, in the first block."""
    spaced: bool
    """Whether a space follows each separator."""
    padded: bool
    """Whether spaces end each line."""

    def read(self, places: Sequence[int]) -> Iterator[NumberedColumns]:
        blocks, last_row = RowBlocks(self._blocks(), self.separator), self.header_row
        regular, parse = iter(() if self.spaced else blocks), partial(self._parse_regular, places)
        for block, parsed in chain(map(parse, islice(regular, 1)), in_order(parse, regular, THREADS)):
            if parsed is None:
                last_row = yield from self._parse_rows([bytes(block)], last_row, places)
            else:
                yield pa.arange(last_row + 1, last_row + 1 + len(parsed)), [parsed[str(at)] for at in places]
                last_row += len(parsed)
        rest = blocks.rest()
        if first := next(rest, None):
            yield from self._parse_rows(chain([first], rest), last_row, places, self._has_quoting())

    def _blocks(self) -> Iterator[bytes]:
        blocks = line_blocks(self.path, self.spec.options.encoding)
        return filter(None, chain([next(blocks)[self.start :]], blocks))

    def _parse_regular(self, places: Sequence[int], block: memoryview) -> tuple[memoryview, pa.RecordBatch | None]:
        """The block with its columns, named by place, or with None if any of its rows is irregular."""
        key, unnamed = self.spec.places(self.header)[self.spec.required[0]], range(len(self.header), self.width)
        names = [str(place) for place in {*places, key, *unnamed}]
        try:
            [parsed] = (
                pyarrow.csv.read_csv(
                    pa.py_buffer(block),
                    pyarrow.csv.ReadOptions(
                        use_threads=False, block_size=len(block) + 1, column_names=list(map(str, range(self.width)))
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False
                    ),
                    pyarrow.csv.ConvertOptions(
                        check_utf8=False,
                        column_types=dict.fromkeys(names, pa.string()),
                        include_columns=names,
                        null_values=[""],
                        strings_can_be_null=True,
                    ),
                )
                .combine_chunks()
                .to_batches()
            )
        except ValueError:
            return block, None
        spills = any(parsed[str(place)].null_count < len(parsed) for place in unnamed)
        return block, None if spills or _may_not_be_data(parsed[str(key)], self.header[key]) else parsed

    def _reader(self, blocks: Iterable[bytes], quoting: bool) -> Iterator[list[str]]:
        return csv.reader(
            _unpadded(_lines(blocks)) if self.padded else _lines(blocks),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=True,
        )

    def _has_quoting(self) -> bool:
        """Databases write TSV in which a quote is a character like any other. Such a file does not parse as quoted."""
        try:
            for _ in islice(self._reader(self._blocks(), True), limits.ROWS) if self.separator == "\t" else ():
                pass
        except csv.Error:
            return False
        return True

    def _parse_rows(
        self, blocks: Iterable[bytes], last_row: int, places: Sequence[int], quoting: bool = True
    ) -> Generator[NumberedColumns, None, int]:
        """Read row by row, numbering on from `last_row`, and return the number of the last."""

        def rows() -> Iterator[NumberedRow]:
            nonlocal last_row
            for row in self._reader(blocks, quoting):
                last_row += 1
                yield last_row, row

        required = map(self.spec.places(self.header).__getitem__, self.spec.required)
        fewest = len(self.header) if self.spec.full_rows else max(required) + 1
        try:
            yield from columns_of_rows(self.path.name, self.header, rows(), places, fewest)
        except csv.Error as error:
            if "field limit" in str(error):
                raise limits.long_cell(self.path.name, last_row + 1) from None
            raise UserError(
                f"{self.path.name}, row {last_row + 1}, has a quote that is not closed where its cell ends.",
                'Write a quote inside a quoted cell twice (""), and check that the file is not cut short.',
            ) from None
        return last_row


def _may_not_be_data(cells: pa.Array, title: str) -> bool:
    """Whether any of these cells could belong to an empty row, a ruled line or a repeat of the header."""
    if cells.null_count or pc.ascii_is_decimal(cells).true_count == len(cells):
        return bool(cells.null_count)
    return bool(pc.match_substring_regex(cells, f"^([{FILLER}]*|\ufeff? *{re.escape(title)})$").true_count)


def open_delimited(path: Path, spec: ColumnSpec) -> RawTable:
    """The header is the first line that names every required column, under whichever separator makes it do so."""
    csv.field_size_limit(max(limits.CELL_CHARACTERS, csv.field_size_limit()))  # shared by the process, so only raised
    lines = list(islice(_lines([opening(path, spec.options.encoding)]), limits.TITLE_ROWS))
    if lines and "\0" in lines[0]:
        raise wrong_encoding(path, spec.options.encoding)
    tried = list(product(range(len(lines)), SEPARATORS))
    rows = (next(csv.reader(lines[skip:], delimiter=separator, skipinitialspace=True)) for skip, separator in tried)
    skip, separator = tried[spec.find_header(path.name, rows)]
    reader = csv.reader(lines[skip:], delimiter=separator, skipinitialspace=True)
    cells, line = next(reader), lines[skip]
    file = _CsvFile(
        path,
        spec,
        separator,
        header=cells[: max(place for place, cell in enumerate(cells, 1) if cell.strip())],
        width=len(cells),
        header_row=skip + 1,
        start=len("".join(lines[: skip + reader.line_num]).encode()),
        spaced=0 < line.count(separator) == line.count(f"{separator} "),
        padded=line.rstrip("\r\n").endswith(" "),
    )
    return replace(RawTable.of(path.name, file.header, spec, file.read), decimal_comma=separator == ";")
