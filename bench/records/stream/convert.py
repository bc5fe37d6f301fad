"""One CSV file to one cached Parquet file: the needed columns and items, with each row left out counted."""

from collections import Counter
from collections.abc import Collection, Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from bench.core.errors import UserError
from bench.core.records import ReadOptions, Source
from bench.records.converted import write_findings
from bench.records.stream.blocks import Header, parse, read_blocks
from bench.records.stream.layout import BadRow, Layout
from bench.records.stream.values import Values
from bench.utils.cache import Cache, digest
from bench.utils.database import connect
from bench.utils.threads import in_order

ITEM = "itemid"
PARQUET = "table.parquet"
WORKERS = 3
"""Threads that parse, while one more unpacks. That one sets the pace, so more would only wait."""


@dataclass(frozen=True)
class _Block:
    rows: int
    positions: pa.Array
    """Where the rows of `columns` lie among the block's `rows`."""
    columns: dict[str, pa.Array]


def _row_error(path: Path, row: int, column: str | None, cause: str, remedy: str) -> UserError:
    place = f"row {row:,} below the header" + (f", column {column}" if column else "")
    return UserError(f"{path}, {place}: {cause}.", remedy)


@dataclass(frozen=True)
class _Scan:
    """One pass over a file."""

    path: Path
    layout: Layout
    items: list[int] | None
    options: ReadOptions
    cache: Cache

    def _block(self, header: Header, text: str) -> _Block:
        table = parse(text, header, self.layout)
        positions = pa.arange(0, len(table))
        values = Values(table, self.layout, header.separator, self.options, self.cache)

        def column(name: str) -> pa.Array:
            try:
                return values.typed(name)
            except BadRow as fault:
                raise BadRow(positions[fault.index].as_py(), fault.cause, fault.remedy, name) from None

        wanted = reduce(pc.or_, (cells.is_valid() for cells in table.columns)).combine_chunks()
        if self.items is not None:
            wanted = pc.and_(wanted, pc.is_in(column(ITEM), pa.array([*self.items, None], pa.int64())))
        if wanted.false_count:
            values, positions = replace(values, table=table.filter(wanted)), positions.filter(wanted)
        return _Block(len(table), positions, {name: column(name) for name in self.layout.columns})

    def tables(self) -> Generator[pa.Table, None, None]:
        """The typed rows that are wanted, with their number in the file as `row`. There is at least one table."""
        before, texts = 0, read_blocks(self.path, self.layout, self.options.encoding)
        try:
            for block in in_order(lambda read: self._block(*read), texts, WORKERS):
                yield pa.table({"row": pc.add(block.positions, before + 1), **block.columns})
                before += block.rows
        except BadRow as fault:
            raise _row_error(self.path, before + fault.index + 1, fault.column, fault.cause, fault.remedy) from None


def _check_unique(path: Path, keys: pa.Table, column: str) -> None:
    keys = keys.drop_null()
    _, firsts = np.unique(keys[column].to_numpy(), return_index=True)
    repeats = np.delete(keys["row"].to_numpy(), firsts)
    if len(repeats):
        raise _row_error(path, repeats[0], column, "an earlier row has the same id", "Remove one of the two rows.")


def _shaped(database: DuckDBPyConnection, block: pa.Table, layout: Layout, dropped: Counter[str]) -> pa.Table:
    """The rows that stay, in the result's columns. The others are added to `dropped`."""
    cases = " ".join(f"WHEN {condition} THEN {number}" for number, (_, condition) in enumerate(layout.drop))
    cause = f"CASE {cases} END" if cases else "NULL"
    rows = database.from_arrow(block).project(f"*, {cause} AS cause")
    for number, count in rows.filter("cause IS NOT NULL").aggregate("cause, count(*)").fetchall():
        dropped[layout.drop[number][0]] += count
    return rows.filter("cause IS NULL").project(layout.select).to_arrow_table()


def convert(source: Source, cache: Cache, role: str, layout: Layout, items: Collection[int] | None = None) -> Path:
    """The Parquet form of the source's file with this role."""
    scan = _Scan(source.files[role], layout, None if items is None else sorted(set(items)), source.options, cache)

    def make(folder: Path) -> None:
        dropped: Counter[str] = Counter()
        keys = []
        with connect(cache) as database, ExitStack() as stack:
            writer = None
            for block in stack.enter_context(closing(scan.tables())):
                rows = _shaped(database, block, layout, dropped)
                writer = writer or stack.enter_context(pq.ParquetWriter(folder / PARQUET, rows.schema))
                writer.write_table(rows)
                if layout.unique:
                    keys.append(block.select(["row", layout.unique]))
        if layout.unique:
            _check_unique(scan.path, pa.concat_tables(keys), layout.unique)
        write_findings(folder / PARQUET, {f"{role}: {cause}": dropped[cause] for cause in sorted(dropped)})

    return cache.build("records", digest(source.key(cache, role), layout, scan.items), make) / PARQUET
