"""A table in any format, streamed as batches of text whose faults can be traced to a file, column and row."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pyarrow as pa

from bench.core.errors import UserError
from bench.records.io import delimited, limits
from bench.records.io.files import format_of
from bench.records.io.grid import Grid, grid_of_rows
from bench.records.io.header import ColumnSpec
from bench.utils.names import normalise_name

_ROW_NUMBERS = re.compile(r"(unnamed:\d+|indexlevel\d+)?")
"""The folded name of a column that nobody named, such as the index that pandas saves."""


@dataclass(frozen=True)
class RowBatch:
    """Some rows of a table. A column that the table lacks is all null."""

    table: RawTable
    rows: pa.Array
    """Each row's number as a spreadsheet shows it."""
    columns: Mapping[str, pa.Array]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> pa.Array:
        return self.columns[name] if name in self.columns else pa.nulls(len(self), pa.string())

    def refuse(self, name: str, faulty: pa.Array, fault: str, remedy: str) -> None:
        """Stop at the first faulty row, if there is one. The message never holds the cell."""
        rows = self.rows.filter(faulty)
        if len(rows):
            place = f"{self.table.name}, column '{self.table.title(name)}', row {rows[0].as_py()}"
            more = f" The same holds for at least {len(rows) - 1:,} more." if len(rows) > 1 else ""
            raise UserError(f"{place}: {fault}.{more}", remedy)


@dataclass(frozen=True)
class RawTable:
    grid: Grid
    places: Mapping[str, int]
    """Each column's place in the header: the wanted ones by our names, the `others` by their own."""
    others: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.grid.name

    def renamed(self, name: str) -> RawTable:
        return replace(self, grid=replace(self.grid, name=name))

    def __contains__(self, name: str) -> bool:
        return name in self.places

    def title(self, name: str) -> str:
        """What the user calls a column."""
        return self.grid.header[self.places[name]].strip() if name in self else name

    def batches(self, names: Sequence[str], most_rows: int | None = None) -> Iterator[RowBatch]:
        names = [name for name in names if name in self]
        uses = Counter(map(normalise_name, self.grid.header))
        for name in names:
            if uses[normalise_name(self.title(name))] > 1:
                raise UserError(f"{self.name} has two columns named '{self.title(name)}'.", "Rename or remove one.")
        count, most_rows = 0, most_rows or limits.ROWS
        for rows, columns in self.grid.batches([self.places[name] for name in names]):
            count += len(rows)
            if count > most_rows:
                raise limits.too_large(self.name, most_rows, "rows", "Keep a sample of the patients.")
            yield RowBatch(self, rows, dict(zip(names, columns, strict=True)))

    def whole(self, names: Sequence[str], most_rows: int | None = None) -> RowBatch:
        """Every row at once."""
        batches, cells, size = [], 0, 0
        for batch in self.batches(names, most_rows):
            batches.append(batch)
            cells += len(batch) * len(batch.columns)
            size += sum(column.nbytes for column in batch.columns.values())
            for amount, limit, unit in ((cells, limits.HELD_CELLS, "cells"), (size, limits.HELD_BYTES, "bytes")):
                if amount > limit:
                    raise limits.too_large(self.name, limit, unit, "Keep fewer rows or columns.")
        rows = pa.chunked_array([batch.rows for batch in batches], pa.int64()).combine_chunks()
        columns = {name: pa.chunked_array([batch[name] for batch in batches], pa.string()) for name in names}
        return RowBatch(self, rows, {name: column.combine_chunks() for name, column in columns.items()})


def _delimited_grid(path: Path, spec: ColumnSpec) -> Grid:
    """Free text that spills over a line or a separator shifts the cells, so its rows must be complete."""
    layout = delimited.find_layout(path, spec)
    named = [place for place, name in enumerate(layout.header) if name.strip()]
    places = spec.places(layout.header)
    last = named[-1] if "text" in spec.required else max(places[name] for name in spec.required)
    return grid_of_rows(
        path.name,
        layout.header[: named[-1] + 1],
        lambda: islice(delimited.rows(path, spec.options.encoding, layout), 1, None),
        fewest=last + 1,
    )


def _grid(path: Path, spec: ColumnSpec) -> Grid:
    if not path.is_file():
        raise UserError(f"{path} is not a file.", "Check the path.")
    match format_of(path):
        case "parquet":
            from bench.records.io.parquet import parquet_grid as opener
        case "workbook":
            from bench.records.io.excel import workbook_grid as opener
        case "json":
            from bench.records.io.jsonl import json_grid as opener
        case _:
            return _delimited_grid(path, spec)
    return opener(path, spec)


def open_table(path: Path, spec: ColumnSpec) -> RawTable:
    """Find the header.

    The other columns keep their names. But where the first required one is restyled, as `Patient ID` for
    `patient_id`, so is the whole header taken to be, and `Kidney Disease` becomes `kidney_disease`.
    """
    grid = _grid(path, spec)
    if len(grid.header) > limits.COLUMNS:
        raise limits.too_large(grid.name, limits.COLUMNS, "columns", "Keep only the columns that you need.")
    places = spec.places(grid.header)
    first = spec.required[0]
    restyled = grid.header[places[first]].strip() not in spec.spellings(first)
    others = {
        ("_" if restyled else " ").join((title.lower() if restyled else title).split()): place
        for place, title in enumerate(grid.header)
        if place not in places.values() and not _ROW_NUMBERS.fullmatch(normalise_name(title))
    }
    others = {name: place for name, place in others.items() if name not in (*spec.required, *spec.optional)}
    return RawTable(grid, places | others, tuple(others))
