"""Carries out a `Recipe`: files of any size become cached Parquet a batch at a time, and rows left out are counted."""

import math
from collections import Counter
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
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
from bench.records.recipes import FileLayout, Recipe, parts_of
from bench.utils.cache import Cache
from bench.utils.columns import repeats, with_column
from bench.utils.database import connect
from bench.utils.serialise import digest, read_json

PARQUET = "table.parquet"
BATCH_ROWS, BATCH_BYTES = 1 << 17, 1 << 21
"""Rows are gathered up to either size before they are typed and written, since few of a block's may be wanted."""


@dataclass
class Converter:
    source: Source
    cache: Cache
    layouts: Mapping[str, FileLayout]
    """A layout for each role that the source may have."""

    def table(self, recipe: Recipe, items: Collection[int] | None = None) -> Path:
        """The Parquet file of a table, with only these items if any are given."""
        lookups = {name: self.table(lookup) for name, lookup in recipe.lookups.items()}
        layouts = {role: one for role, one in recipe.layouts.items() if recipe.sql or parts_of(self.source, role)}
        parts = {role: self._file(role, layout, items, lookups) for role, layout in layouts.items()}
        if len(parts) == 1 and not recipe.sql:
            return next(iter(parts.values()))
        key = digest([part.parent.name for part in parts.values()], recipe.sql)
        return self.cache.build("records", key, partial(self._combine, recipe, parts)) / PARQUET

    def _open(self, part: str, layout: FileLayout) -> RawTable:
        """A part that the source lacks has no rows."""
        if part not in self.source.files:
            return RawTable(part, (), {}, (), lambda _: iter(()))
        required = tuple(name for name in layout.columns if name not in layout.optional)
        options = replace(self.source.options, columns={}, remembered=None)
        spec = ColumnSpec(required, layout.optional, options, full_rows=True, by_position=layout.by_position)
        return open_table(self.source.files[part], spec)

    @cached_property
    def clock(self) -> Clock:
        """The source's clock, judged by the first rows of every table. A faulty table is passed over until needed."""
        columns = []
        for role, layout in sorted(self.layouts.items()):
            with suppress(UserError):
                tables = (self._open(part, layout) for part in parts_of(self.source, role))
                batches = (table.batches(list(layout.columns), math.inf) for table in tables)
                sample = next(filter(len, chain.from_iterable(batches)), None)
                columns += time_columns(sample.table.holding(sample), layout.columns) if sample else []
        return find_clock(columns, DateParser(self.source.options, columns))

    def _file(self, role: str, layout: FileLayout, items: Collection[int] | None, lookups: Mapping[str, Path]) -> Path:
        kept = sorted(set(items)) if layout.item and items is not None else None
        content = self.source.key(self.cache, *parts) if (parts := parts_of(self.source, role)) else None
        key = digest(content, layout, kept, self.clock, *(file.parent.name for file in lookups.values()))
        return self.cache.build("records", key, partial(self._convert, role, layout, kept, lookups)) / PARQUET

    def _typed(self, role: str, layout: FileLayout, items: list[int] | None) -> Generator[RowBatch]:
        """At least one batch, with typed columns. `row` counts the rows of data through all the role's files."""
        places = _Places()
        for part in parts_of(self.source, role) or [role]:
            with _named_in_full(part):
                table = self._open(part, layout)
                times = TimeReader(
                    self.source.options, time_columns(table, layout.columns), self.clock, full_years=True
                )
                for batch in _wanted_rows(table, layout, items, places):
                    typed = {name: typed_column(batch, name, kind, times) for name, kind in layout.columns.items()}
                    yield replace(batch, columns={"row": batch.columns["row"], **typed})

    def _convert(
        self, role: str, layout: FileLayout, items: list[int] | None, lookups: Mapping[str, Path], folder: Path
    ) -> None:
        keys: list[RowBatch] = []
        dropped: Counter[str] = Counter()
        with connect(self.cache) as database, ExitStack() as stack:
            for name, file in lookups.items():
                database.read_parquet(str(file)).create(name)
            writer = None
            for batch in stack.enter_context(closing(self._typed(role, layout, items))):
                rows = _shaped(database, pa.table(batch.columns), layout, dropped)
                writer = writer or stack.enter_context(parquet_writer(folder / PARQUET, rows.schema))
                writer.write_table(rows)
                if layout.unique:
                    keys.append(replace(batch, columns={layout.unique: batch.columns[layout.unique]}))
        if layout.unique:
            _refuse_repeats(keys, layout.unique)
        counts = {f"{role}: {cause}": dropped[cause] for cause in sorted(dropped)}
        write_findings(folder / PARQUET, counts, self.clock.remarks())

    def _combine(self, recipe: Recipe, parts: Mapping[str, Path], folder: Path) -> None:
        dropped: dict[str, int] = {}
        with connect(self.cache) as database:
            for role, part in parts.items():
                database.read_parquet(str(part)).create_view(role)
                dropped |= read_json(part.with_suffix(DROPPED)) if part.with_suffix(DROPPED).is_file() else {}
            query = recipe.sql or " UNION ALL ".join(f'FROM "{role}"' for role in parts)
            database.sql(query).write_parquet(str(folder / PARQUET), row_group_size=ROW_GROUP)
            dropped |= {cause: database.sql(count).fetchall()[0][0] for cause, count in recipe.dropped.items()}
        write_findings(folder / PARQUET, dropped, self.clock.remarks())


@contextmanager
def _named_in_full(part: str) -> Iterator[None]:
    """An error names a part with its folder or zip, since part-0.csv alone could be any table's."""
    try:
        yield
    except UserError as error:
        path = part.partition(":")[2]
        raise UserError(error.cause.replace(Path(path).name, path, 1), error.remedy) from None


@dataclass
class _Places:
    """Numbers rows from 1, batch after batch."""

    count: int = 0

    def of(self, batch: RowBatch) -> pa.Array:
        self.count += len(batch)
        return pa.arange(self.count - len(batch) + 1, self.count + 1)


def _wanted_rows(table: RawTable, layout: FileLayout, items: list[int] | None, places: _Places) -> Generator[RowBatch]:
    """At least one batch of the rows with these items or with none. Each has its place in the data as `row`."""
    held: list[RowBatch] = []
    for batch in table.batches(list(layout.columns), math.inf):
        batch = replace(batch, columns={**batch.columns, "row": places.of(batch)})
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
    if name := layout.verbatim:
        texts = typed[name]
        typed = with_column(typed, name, pc.if_else(texts.is_valid(), pa.arange(0, len(typed)), None))
    database.register("typed", typed)
    for number, count in database.execute(f"SELECT {cause}, count(*) FROM typed GROUP BY 1").fetchall():
        if number is not None:
            dropped[layout.drop[number][0]] += count
    rows = database.sql(f"SELECT {layout.select} FROM typed WHERE {cause} IS NULL").to_arrow_table()
    return with_column(rows, "text", texts.take(rows["text"])) if layout.verbatim else rows


def _refuse_repeats(keys: Sequence[RowBatch], name: str) -> None:
    values = RowBatch.joined(keys).stored(name)
    repeated = repeats(values)
    for batch in keys:
        batch.refuse(name, repeated[: len(batch)], "an earlier row has the same id", "Remove one of the two rows.")
        repeated = repeated[len(batch) :]
