"""JSON Lines, or one JSON array: an object for each row."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench.core.errors import UserError
from bench.records.io import limits
from bench.records.io.files import open_text, wrong_encoding
from bench.records.io.grid import Grid, Row, as_text, grid_of_rows
from bench.records.io.header import ColumnSpec
from bench.utils.names import normalise_name

LONGEST_LINE = 6 * limits.CELL_CHARACTERS + (1 << 20)
"""An escaped character takes six."""


def _parse(text: str, place: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        raise UserError(f"{place} is not valid JSON.", "Write one whole object on each line.") from None


def _values(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    with open_text(path, encoding) as file:
        start = file.read(1000)
        file.seek(0)
        if "\0" in start:
            raise wrong_encoding(path, encoding)
        if start.lstrip().startswith("["):
            text = file.read(limits.HELD_BYTES // 5 + 1)
            if len(text) > limits.HELD_BYTES // 5:
                remedy = "Save it as JSON Lines, with one object on each line."
                raise limits.too_large(path.name, limits.HELD_BYTES // 5, "characters in a JSON array", remedy)
            yield from enumerate(_parse(text, path.name), 1)
            return
        for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE), ""), 1):
            if len(line) == LONGEST_LINE:
                raise limits.long_cell(path.name, number)
            if not line.isspace():
                yield number, _parse(line, f"{path.name}, row {number},")


def _objects(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, value in _values(path, encoding):
        if not isinstance(value, dict):
            raise UserError(f"{path.name}, row {number}, is not a JSON object.", 'Write {"column": "value", ...}.')
        yield number, value


def json_grid(path: Path, spec: ColumnSpec) -> Grid:
    """The header is every key of every row, as a row may leave out what it lacks."""
    encoding = spec.options.encoding
    keys: dict[str, Any] = {}
    for count, (_, row) in enumerate(_objects(path, encoding)):
        keys.update(row)
        if len(keys) > limits.COLUMNS or count == limits.ROWS:
            break
    spelled: dict[str, str] = {}
    for key in keys:
        spelled.setdefault(normalise_name(key), key)
    header = list(spelled.values())
    if spec.lacking(header):
        raise spec.not_found(path.name, [header])
    places = {key: header.index(spelled[normalise_name(key)]) for key in keys}
    single = set(spec.places(header).values())

    def rows() -> Iterator[Row]:
        for number, row in _objects(path, encoding):
            cells = [""] * len(header)
            for key, value in row.items():
                if isinstance(value, list | dict) and places.get(key) in single:
                    raise UserError(
                        f"{path.name}, column '{key}', row {number}, holds several values.", "Give it a single one."
                    )
                if key in places:
                    cells[places[key]] = as_text(value)
            yield number, cells

    return grid_of_rows(path.name, header, rows)
