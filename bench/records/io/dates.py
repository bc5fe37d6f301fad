"""Reads dates and times in any common spelling, as they stand on the writer's clock. `dates.sql` has the spellings."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from bench.core.records import ReadOptions
from bench.records.io.table import RawTable, RowBatch
from bench.records.io.words import plain
from bench.utils.database import connect

TIMESTAMP = pa.timestamp("us")
_ISO_ZONE = r"(Z|[+-]\d\d(:?\d\d)?)$"
_DAY_AND_MONTH = "day_and_month(text)[1] AS first, day_and_month(text)[2] AS second"
_TIME = "time_as_written(text, {}) AS time, coalesce(is_date_only(text), false) AS date_only, zone_of(text) AS offset"
_SHORT_YEAR = r"""NOT regexp_matches(text, '\d{4}')
    AND coalesce(time_as_written(text, true), time_as_written(text, false)) IS NOT NULL"""


@dataclass(frozen=True)
class TimeColumn:
    table: RawTable
    name: str = "time"
    predicts: bool = False
    """Whether it holds the times of predictions. Otherwise it holds the times of what they may read."""


def add_time_macros(database: DuckDBPyConnection) -> None:
    """Define the macros of dates.sql, of which `time_as_written(text, month_first)` is the main one."""
    database.execute(Path(__file__).with_suffix(".sql").read_text("utf-8"))


def _iso_times(cells: pa.Array) -> pa.RecordBatch | None:
    """The quick way, for a column of typed times or of ISO 8601 text with a zone in every cell or in none."""
    time, offset = None, pa.nulls(len(cells), pa.int64())
    date_only = pa.repeat(pa.types.is_date(cells.type), len(cells))
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        cells = cells.cast(pa.timestamp("us", cells.type.tz), safe=False).cast(pa.string())
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        time = cells.cast(TIMESTAMP, safe=False)
    elif cells.type == pa.string():
        first = cells.drop_null()[:1]  # Arrow takes long to fail on many cells, so one is tried first
        with suppress(pa.ArrowInvalid):
            first.cast(TIMESTAMP)
            time, date_only = cells.cast(TIMESTAMP), pc.equal(pc.binary_length(cells), len("2024-01-31"))
        if time is None:
            with suppress(pa.ArrowInvalid):
                first.cast(pa.timestamp("us", "UTC"))
                utc = cells.cast(pa.timestamp("us", "UTC")).cast(TIMESTAMP)
                time = pc.replace_substring_regex(cells, _ISO_ZONE, "").cast(TIMESTAMP)
                offset = pc.minutes_between(utc, time)
    if time is None:
        return None
    return pa.record_batch({"time": time, "date_only": pc.and_kleene(date_only, time.is_valid()), "offset": offset})


@dataclass
class DateParser:
    """Whether 01/02/2024 is day-first is settled by the user, or else by all of a table's `columns` together."""

    options: ReadOptions
    columns: Sequence[TimeColumn] = ()
    full_years: bool = False
    """Whether a two-digit year is refused, as it must be where dates are shifted by centuries."""
    _month_first: dict[str, bool] = field(default_factory=dict)

    def parse(self, batch: RowBatch, name: str) -> pa.RecordBatch:
        """Each cell's `time` as written, whether it is `date_only`, and its zone's `offset` from UTC in minutes."""
        if (quick := _iso_times(batch.stored(name))) is not None:
            return quick
        if self.full_years:
            short = self._select(batch, name, _SHORT_YEAR)[0]
            batch.refuse(name, short, "its year has two digits, so the century is lost", "Use the original file.")
        parsed = self._select(batch, name, _TIME.format(self._is_month_first(batch, name)))
        order = f" as {self.options.date_order}" if self.options.date_order else ""
        batch.refuse(
            name,
            pc.and_(plain(batch[name]).is_valid(), parsed["time"].is_null()),
            f"the value cannot be read{order} as a date or time",
            "Write it as 2024-01-31 or 2024-01-31 14:30, with any zone as +01:00.",
        )
        return parsed

    def skim(self, batch: RowBatch, name: str) -> pa.RecordBatch:
        """As `parse`, but in either order of day and month. It refuses nothing: what it cannot read has no time."""
        if (quick := _iso_times(batch.stored(name))) is not None:
            return quick
        day_first, month_first = (self._select(batch, name, _TIME.format(order)) for order in (False, True))
        time = pc.coalesce(day_first["time"], month_first["time"])
        return day_first.select(["date_only", "offset"]).append_column("time", time)

    @cached_property
    def _database(self) -> DuckDBPyConnection:
        database = connect()
        add_time_macros(database)
        return database

    def _select(self, batch: RowBatch, name: str, expressions: str) -> pa.RecordBatch:
        """SQL expressions of `text`, for each cell."""

        def read(batch: RowBatch, name: str) -> pa.RecordBatch:
            texts = self._database.from_arrow(pa.table({"text": plain(batch[name])}))
            parts = texts.project(expressions).to_arrow_table()
            return pa.record_batch({column: parts[column].combine_chunks() for column in parts.column_names})

        return batch.map_distinct(name, read)

    def _is_month_first(self, batch: RowBatch, name: str) -> bool:
        table = batch.table
        if self.options.date_order:
            return self.options.date_order == "month-first"
        if table.name not in self._month_first:
            if self._select(batch, name, _DAY_AND_MONTH)["first"].null_count == len(batch):
                return False  # no date of this batch depends on it
            self._month_first[table.name] = self._settle_order(table)
        return self._month_first[table.name]

    def _settle_order(self, table: RawTable) -> bool:
        """A day past the 12th settles it for the whole table, unless another date says the opposite."""
        names = [column.name for column in self.columns if column.table.name == table.name]
        first_rows, refusals = {}, {}
        for batch in table.batches(names, math.inf):
            for name in names:
                parts = self._select(batch, name, _DAY_AND_MONTH)
                day_first, month_first = pc.less_equal(parts["second"], 12), pc.less_equal(parts["first"], 12)
                signs = {
                    "day": pc.and_not(day_first, month_first),
                    "month": pc.and_not(month_first, day_first),
                    "either": pc.and_(pc.and_(day_first, month_first), pc.not_equal(parts["first"], parts["second"])),
                }
                for sign, rows in signs.items():
                    if rows.true_count and sign not in refusals:
                        first_rows[sign], refusals[sign] = batch.rows.filter(rows)[0], partial(batch.refuse, name, rows)
        if "day" in refusals and "month" in refusals:
            fault = f"the date is month-first, but that of row {first_rows['day']} is day-first"
            refusals["month"](fault, "Write all alike.")
        if list(refusals) == ["either"]:
            if self.options.remembered and self.options.remembered.date_order:
                return self.options.remembered.date_order == "month-first"
            remedy = "Say which with --date-order day-first or --date-order month-first."
            refusals["either"]("the date could be day-first or month-first", remedy)
        return "month" in refusals
