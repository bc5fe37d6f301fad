"""Carries out a `Recipe`: files of any size become cached Parquet a batch at a time, and rows left out are counted."""

import math
from collections import Counter
from collections.abc import Collection, Generator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from bench.core.errors import UserError
from bench.core.records import DROPPED, ROW_GROUP, Source
from bench.records.converted import parquet_writer, write_findings
from bench.records.io.clock import Clock
from bench.records.io.dates import DateParser
from bench.records.io.header import ColumnSpec
from bench.records.io.reader import open_table, time_columns, typed_column
from bench.records.io.table import RawTable, RowBatch
from bench.records.io.times import TimeReader, find_clock
from bench.records.io.values import whole_numbers
from bench.records.recipes import FileLayout, Recipe
from bench.utils.cache import Cache, digest, read_json
from bench.utils.database import connect

PARQUET = "table.parquet"
BATCH_ROWS, BATCH_BYTES = 1 << 17, 1 << 21
"""Rows are gathered up to either size before they are typed and written, since few of a block's may be wanted."""


@dataclass
class Converter:
    source: Source
    cache: Cache
    layouts: Mapping[str, FileLayout]
    """A layout for each role that the source may have."""

    def table(self, recipe: Recipe, items: Collection[int] | None) -> Path:
        """The Parquet file of a table, with only these items if any are given."""
        present = {role: layout for role, layout in recipe.layouts.items() if role in self.source.files}
        parts = {role: self._file(role, layout, items) for role, layout in present.items()}
        if len(parts) == 1 and not recipe.sql:
            return next(iter(parts.values()))
        key = digest([part.parent.name for part in parts.values()], recipe.sql)
        return self.cache.build("records", key, partial(self._combine, recipe, parts)) / PARQUET

    def _open(self, role: str, layout: FileLayout) -> RawTable:
        required = tuple(name for name in layout.columns if name not in layout.optional)
        options = replace(self.source.options, columns={}, remembered=None)
        spec = ColumnSpec(required, layout.optional, options, full_rows=True, by_position=layout.by_position)
        return open_table(self.source.files[role], spec)

    @cached_property
    def _clock(self) -> Clock:
        """It is judged by the first rows of every file. A fault in one is left until its table is needed."""
        columns = []
        for role in sorted(self.layouts.keys() & self.source.files.keys()):
            with suppress(UserError):
                table, layout = self._open(role, self.layouts[role]), self.layouts[role]
                sample = next(table.batches(list(layout.columns), math.inf), None)
                columns += time_columns(table.holding(sample), layout.columns) if sample else []
        return find_clock(columns, DateParser(self.source.options, columns))

    def _file(self, role: str, layout: FileLayout, items: Collection[int] | None) -> Path:
        kept = sorted(set(items)) if layout.item and items is not None else None
        key = digest(self.source.key(self.cache, role), layout, kept, self._clock)
        return self.cache.build("records", key, partial(self._convert, role, layout, kept)) / PARQUET

    def _convert(self, role: str, layout: FileLayout, items: list[int] | None, folder: Path) -> None:
        table, keys = self._open(role, layout), []
        times = TimeReader(self.source.options, time_columns(table, layout.columns), self._clock, full_years=True)
        dropped: Counter[str] = Counter()
        with connect(self.cache) as database, ExitStack() as stack:
            writer = None
            for batch in stack.enter_context(closing(_wanted_rows(table, layout, items))):
                typed = {name: typed_column(batch, name, kind, times) for name, kind in layout.columns.items()}
                rows = _shaped(database, pa.table({"row": batch.columns["row"], **typed}), layout, dropped)
                writer = writer or stack.enter_context(parquet_writer(folder / PARQUET, rows.schema))
                writer.write_table(rows)
                if layout.unique:
                    keys.append(RowBatch(table, batch.rows, {layout.unique: typed[layout.unique]}))
        if layout.unique:
            _refuse_repeats(RowBatch.joined(keys), layout.unique)
        counts = {f"{role}: {cause}": dropped[cause] for cause in sorted(dropped)}
        write_findings(folder / PARQUET, counts, times.remarks())

    def _combine(self, recipe: Recipe, parts: Mapping[str, Path], folder: Path) -> None:
        dropped: dict[str, int] = {}
        with connect(self.cache) as database:
            for role, part in parts.items():
                database.read_parquet(str(part)).create_view(role)
                dropped |= read_json(part.with_suffix(DROPPED)) if part.with_suffix(DROPPED).is_file() else {}
            query = recipe.sql or " UNION ALL ".join(f'FROM "{role}"' for role in parts)
            database.sql(query).write_parquet(str(folder / PARQUET), row_group_size=ROW_GROUP)
            dropped |= {cause: database.sql(count).fetchall()[0][0] for cause, count in recipe.dropped.items()}
        write_findings(folder / PARQUET, dropped, self._clock.remarks())


def _wanted_rows(table: RawTable, layout: FileLayout, items: list[int] | None) -> Generator[RowBatch]:
    """At least one batch of the rows with these items or with none. Each has its place in the data as `row`."""
    held: list[RowBatch] = []
    count = 0
    for batch in table.batches(list(layout.columns), math.inf):
        batch = replace(batch, columns={**batch.columns, "row": pa.arange(count + 1, count + len(batch) + 1)})
        count += len(batch)
        if layout.item and items is not None:
            batch = batch.filter(pc.is_in(whole_numbers(batch, layout.item), pa.array([*items, None], pa.int64())))
        if len(batch):
            held.append(batch)
        if sum(map(len, held)) >= BATCH_ROWS or sum(one.nbytes for one in held) >= BATCH_BYTES:
            yield RowBatch.joined(held)
            held = []
    no_rows = pa.array([], pa.int64())
    yield RowBatch.joined(held) if held else RowBatch(table, no_rows, {"row": no_rows})


def _shaped(database: DuckDBPyConnection, typed: pa.Table, layout: FileLayout, dropped: Counter[str]) -> pa.Table:
    """The rows that stay, in the result's columns. The others are added to `dropped`."""
    cases = " ".join(f"WHEN {condition} THEN {number}" for number, (_, condition) in enumerate(layout.drop))
    cause = f"CASE {cases} END" if cases else "NULL"
    database.register("typed", typed)
    for number, count in database.execute(f"SELECT {cause}, count(*) FROM typed GROUP BY 1").fetchall():
        if number is not None:
            dropped[layout.drop[number][0]] += count
    return database.sql(f"SELECT {layout.select} FROM typed WHERE {cause} IS NULL").to_arrow_table()


def _refuse_repeats(keys: RowBatch, name: str) -> None:
    values = keys.stored(name)
    repeated = pc.not_equal(pc.index_in(values, values, skip_nulls=True), pa.arange(0, len(values)))
    keys.refuse(name, repeated, "an earlier row has the same id", "Remove one of the two rows.")
