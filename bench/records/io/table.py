"""What every file format is read into: a `RawTable`, whose rows come in `RowBatch`es."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.errors import UserError
from bench.records.io import limits
from bench.records.io.as_text import column_text
from bench.records.io.header import ColumnSpec
from bench.utils.names import normalise_name

NumberedColumns = tuple[pa.Array, list[pa.Array]]
"""Some rows' numbers, and their cells in each column that was asked for. An empty cell is null."""

_UNNAMED = re.compile(r"(unnamed:\d+|indexlevel\d+)?")
"""The normalised name of a column that nobody named, such as the index that pandas saves."""


@dataclass(frozen=True)
class RowBatch:
    """Some rows of a table. `batch[name]` is a column as text, and is all null if the table lacks it."""

    table: RawTable
    rows: pa.Array
    """Each row's number as a spreadsheet shows it."""
    columns: Mapping[str, pa.Array]
    """Text, or the numbers and times of a format that has types."""

    @staticmethod
    def joined(batches: Sequence[RowBatch]) -> RowBatch:
        """One batch with the rows of several."""
        first = batches[0]
        if len(batches) == 1:
            return first
        columns = {name: pa.concat_arrays([batch.columns[name] for batch in batches]) for name in first.columns}
        return RowBatch(first.table, pa.concat_arrays([batch.rows for batch in batches]), columns)

    @cached_property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.columns.values())

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> pa.Array:
        return column_text(self.stored(name))

    def stored(self, name: str) -> pa.Array:
        """A column with the type that it has in the file."""
        return self.columns[name] if name in self.columns else pa.nulls(len(self), pa.string())

    def filter(self, kept: pa.Array) -> RowBatch:
        if kept.true_count == len(self):
            return self
        return RowBatch(
            self.table, self.rows.filter(kept), {name: one.filter(kept) for name, one in self.columns.items()}
        )

    def map_distinct[Result: (pa.Array, pa.RecordBatch)](
        self, name: str, read: Callable[[RowBatch, str], Result]
    ) -> Result:
        """`read(batch, name)`, worked out once for each distinct cell. An error still names the first faulty row."""
        distinct = self.stored(name).dictionary_encode(null_encoding="encode")
        firsts = np.empty(len(distinct.dictionary), np.int64)
        firsts[distinct.indices.to_numpy()[::-1]] = self.rows.to_numpy()[::-1]
        return read(RowBatch(self.table, pa.array(firsts), {name: distinct.dictionary}), name).take(distinct.indices)

    def refuse(self, name: str, faulty: pa.Array, fault: str, remedy: str) -> None:
        """Raise a `UserError` that names the first faulty row, if there is one. It never holds the cell."""
        if pc.any(faulty).as_py():
            rows = self.rows.filter(faulty)
            place = f"{self.table.name}, column '{self.table.title(name)}', row {rows[0].as_py()}"
            more = f" The same holds for at least {len(rows) - 1:,} more." if len(rows) > 1 else ""
            raise UserError(f"{place}: {fault}.{more}", remedy)


@dataclass(frozen=True, eq=False)
class RawTable:
    """A file whose header has been found, and whose rows can be read any number of times."""

    name: str
    """The file, and the sheet if there are several, as messages name them."""
    header: Sequence[str]
    places: Mapping[str, int]
    """Each column's place in the header: those of the `ColumnSpec` by our names, the `others` by their own."""
    others: tuple[str, ...]
    read: Callable[[Sequence[int]], Iterator[NumberedColumns]]
    """The format's reader of the columns at these places."""
    decimal_comma: bool = False
    """Whether 1,250 is surely a decimal, as it is in a file separated by semicolons."""

    @classmethod
    def of(
        cls,
        name: str,
        header: Sequence[str],
        spec: ColumnSpec,
        read: Callable[[Sequence[int]], Iterator[NumberedColumns]],
    ) -> RawTable:
        """The other columns keep their names, unless the header is in another style than ours.

        Where `patient_id` is written `Patient ID`, the column `Kidney Disease` is named `kidney_disease`.
        """
        if len(header) > limits.COLUMNS:
            raise limits.too_large(name, limits.COLUMNS, "columns", "Keep only the columns that you need.")
        places, first = spec.places(header), spec.required[0]
        restyled = header[places[first]].strip() not in spec.spellings(first)
        others = {
            ("_" if restyled else " ").join((title.lower() if restyled else title).split()): place
            for place, title in enumerate(header)
            if place not in places.values() and not _UNNAMED.fullmatch(normalise_name(title))
        }
        others = {other: place for other, place in others.items() if other not in (*spec.required, *spec.optional)}
        return cls(name, header, places | others, tuple(others), read)

    def holding(self, batch: RowBatch) -> RawTable:
        """This table with only the rows and columns of one of its batches, which are not read again."""
        columns = {self.places[name]: column for name, column in batch.columns.items()}
        return replace(self, read=lambda places: iter([(batch.rows, [columns[place] for place in places])]))

    def __contains__(self, name: str) -> bool:
        return name in self.places

    def title(self, name: str) -> str:
        """What the user calls a column."""
        return self.header[self.places[name]].strip() if name in self else name

    def batches(self, names: Sequence[str], most_rows: float | None = None) -> Generator[RowBatch]:
        """These columns, in the file's order of rows. `most_rows` replaces the limit `limits.ROWS`."""
        names = [name for name in names if name in self]
        uses = Counter(map(normalise_name, self.header))
        for name in names:
            if uses[normalise_name(self.title(name))] > 1:
                raise UserError(f"{self.name} has two columns named '{self.title(name)}'.", "Rename or remove one.")
        count, most_rows = 0, most_rows or limits.ROWS
        for rows, columns in self.read([self.places[name] for name in names]):
            if (count := count + len(rows)) > most_rows:
                raise limits.too_large(self.name, int(most_rows), "rows", "Keep a sample of the patients.")
            for column in columns:
                if column.type == pa.string() and column.nbytes > limits.CELL_CHARACTERS:
                    for row in rows.filter(pc.greater(pc.utf8_length(column), limits.CELL_CHARACTERS)):
                        raise limits.long_cell(self.name, row.as_py())
            yield RowBatch(self, rows, dict(zip(names, columns, strict=True)))

    def whole(self, names: Sequence[str], most_rows: int | None = None) -> RowBatch:
        """Every row in one batch, within the limits of what is held in memory."""
        batches, cells, size = [], 0, 0
        for batch in self.batches(names, most_rows):
            batches.append(batch)
            cells += len(batch) * len(batch.columns)
            size += batch.nbytes
            for amount, limit, unit in ((cells, limits.HELD_CELLS, "cells"), (size, limits.HELD_BYTES, "bytes")):
                if amount > limit:
                    raise limits.too_large(self.name, limit, unit, "Keep fewer rows or columns.")
        return RowBatch.joined(batches) if batches else RowBatch(self, pa.array([], pa.int64()), {})
