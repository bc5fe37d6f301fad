"""A CSV file as blocks of whole rows, each of which can be parsed on its own."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.csv
from isal import igzip, isal_zlib

from bench.core.errors import UserError
from bench.records.io.delimited import SEPARATORS, allow_fields_of
from bench.records.io.limits import TITLE_ROWS
from bench.records.stream.files import is_gzip
from bench.records.stream.layout import BadRow, Layout
from bench.utils.names import normalise_name
from bench.utils.progress import progress

BLOCK = 16 << 20
"""Characters in a block."""
LONGEST_ROW = 16 << 20
AGAIN = "Download or export the file again."


@dataclass(frozen=True)
class Header:
    separator: str
    names: list[str]


@contextmanager
def _errors_named(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise UserError(f"{path} is truncated: its gzip data stops before the end.", AGAIN) from None
    except (igzip.BadGzipFile, isal_zlib.error):  # type: ignore[misc]  # its stub calls the class an instance
        raise UserError(f"{path} is damaged, or is not the gzip file that its name says.", AGAIN) from None
    except UnicodeError:
        raise UserError(f"{path} is not {encoding} text.", "Name its encoding, as in --encoding cp1252.") from None
    except LookupError:
        raise UserError(f"There is no text encoding named '{encoding}'.", "Try --encoding cp1252.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.", "Check the file and its permissions.") from None


def _find_header(file: TextIO, path: Path, layout: Layout) -> Header:
    wanted = list(layout.columns)
    nearest, ours = wanted, {normalise_name(name): name for name in wanted}
    for _ in range(TITLE_ROWS):
        line = file.readline(1 << 16).lstrip("\ufeff")
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [ours.get(name, name) for name in map(normalise_name, cells)]
            if layout.by_position and not set(wanted) <= set(names) and sum(map(bool, names)) == len(wanted):
                if any(name.isdigit() for name in names):
                    raise UserError(f"{path} has no header.", f"Add a first line such as {','.join(wanted)}.")
                in_order = iter(wanted)
                return Header(separator, [name and next(in_order) for name in names])
            absent = [name for name in wanted if name not in names]
            if not absent:
                if twice := [name for name in wanted if names.count(name) > 1]:
                    raise UserError(f"{path} has two columns named {twice[0]}.", "Remove or rename one.")
                return Header(separator, names)
            nearest = min(nearest, absent, key=len)
    raise UserError(f"{path} has no column named {', '.join(nearest)}.", f"Its header must have {', '.join(wanted)}.")


def _whole_rows(file: TextIO) -> str:
    """The next block. It ends at a line end outside quote marks, unless a quote mark is never closed."""
    lines = [file.read(BLOCK), file.readline(LONGEST_ROW)]
    quotes, extra = sum(line.count('"') for line in lines), 0
    while quotes % 2 and extra < LONGEST_ROW and (line := file.readline(LONGEST_ROW)):
        lines.append(line)
        quotes += line.count('"')
        extra += len(line)
    return "".join(lines)


def read_blocks(path: Path, layout: Layout, encoding: str) -> Iterator[tuple[Header, str]]:
    """At least one block, with every line end as a line feed."""
    with _errors_named(path, encoding), path.open("rb") as raw:
        data = igzip.GzipFile(fileobj=raw) if is_gzip(path) else raw  # type: ignore[no-untyped-call]
        with io.TextIOWrapper(data, encoding) as file, progress(f"Reading {path.name}", path.stat().st_size) as advance:
            header = _find_header(file, path, layout)
            block, done = _whole_rows(file), 0
            while True:
                yield header, block
                advance(raw.tell() - done)
                done = raw.tell()
                if not (block := _whole_rows(file)):
                    return


def _is_blank(line: str, separator: str) -> bool:
    return not line.strip(f'{separator}" \t')


def _check_rows(block: str, header: Header) -> None:
    """Raise for the first malformed row. This reads strictly and slowly, so it is run only on a suspect block."""
    allow_fields_of(BLOCK + 3 * LONGEST_ROW)
    index = 0
    try:
        for fields in csv.reader(io.StringIO(block), delimiter=header.separator, strict=True):
            if len(fields) == len(header.names):
                index += 1
            elif not _is_blank("".join(fields), header.separator):
                cause = f"it has {len(fields)} fields, and the header has {len(header.names)}"
                raise BadRow(index, cause, f"Mend the row. If it is the last, the file was cut short. {AGAIN}")
    except csv.Error:
        cause = f"a quote mark is not closed, is misplaced, or opens a field of over {LONGEST_ROW:,} characters"
        raise BadRow(index, cause, f"Double each quote mark inside a quoted field. {AGAIN}") from None


def parse(block: str, header: Header, layout: Layout) -> pa.Table:
    """The layout's columns as strings, with null for an empty field."""
    if block.count('"') % 2:
        _check_rows(block, header)
    data = block.encode() or b"\n"
    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=header.names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "skip" if _is_blank(row.text, header.separator) else "error",
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(layout.columns, pa.string()),
                include_columns=list(layout.columns),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        pass  # Arrow's message quotes the row, so it is kept out of the next exception's context.
    _check_rows(block, header)
    raise BadRow(0, "the rows from here on are not CSV", AGAIN)
