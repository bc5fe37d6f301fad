"""Columns of times in any common spelling. What one cell leaves open, the whole column settles, or the user."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.records.io.table import RawTable, RowBatch
from bench.records.io.values import plain

TIME = "time"
ASK_FOR_ORDER = "Say which with --date-order day-first or --date-order month-first."


def add_time_macros(database: DuckDBPyConnection) -> None:
    """Define the macros of times.sql, of which `time_as_written(text, month_first)` is the main one."""
    database.execute(Path(__file__).with_suffix(".sql").read_text("utf-8"))


@dataclass
class DateParser:
    """Reads the time columns of tables that are compared with each other."""

    database: DuckDBPyConnection
    options: ReadOptions
    tables: Sequence[RawTable]
    _month_first: dict[str, bool] = field(default_factory=dict)

    def __post_init__(self) -> None:
        add_time_macros(self.database)

    def times(self, cells: RowBatch) -> tuple[pa.Array, pa.Array]:
        """Each row's time (null if its cell is empty), and whether it is only a date."""
        facts = self._facts(cells)
        month_first = facts["first"].null_count < len(facts) and self._order_of(cells.table)
        time = f"time_as_written(text, {month_first})"
        if facts["zone"].null_count < len(facts) and self._all_have_zones:
            time += " - to_minutes(zone_of(text))"
        times = self._select(f"{time} AS time", cells)["time"]
        order = f" as {self.options.date_order}" if self.options.date_order else ""
        cells.refuse(
            TIME,
            pc.and_(facts["given"], times.is_null()),
            f"the value cannot be read{order} as a date or time",
            "Write it as 2024-01-31 or 2024-01-31 14:30, with any zone as +01:00.",
        )
        return times, facts["date_only"]

    def readable(self, texts: pa.Array) -> pa.Array:
        """Whether each text is a time, in either order of day and month."""
        either = "coalesce(time_as_written(text, true), time_as_written(text, false)) IS NOT NULL"
        return self.database.from_arrow(pa.table({"text": texts})).project(either).to_arrow_table()[0]

    def _select(self, columns: str, cells: RowBatch) -> pa.RecordBatch:
        """Expressions of `text` for each row, worked out once for each distinct cell."""
        distinct = cells[TIME].dictionary_encode(null_encoding="encode")
        texts = self.database.from_arrow(pa.table({"text": plain(distinct.dictionary)}))
        table = texts.project(columns).to_arrow_table()
        return pa.record_batch(
            {name: table[name].combine_chunks().take(distinct.indices) for name in table.column_names}
        )

    def _facts(self, cells: RowBatch) -> pa.RecordBatch:
        return self._select(
            "text IS NOT NULL AS given, coalesce(is_date_only(text), false) AS date_only, zone_of(text) AS zone,"
            " day_and_month(text)[1] AS first, day_and_month(text)[2] AS second",
            cells,
        )

    def _survey(self, table: RawTable) -> Iterator[tuple[RowBatch, pa.RecordBatch]]:
        return ((cells, self._facts(cells)) for cells in table.batches([TIME])) if TIME in table else iter(())

    def _order_of(self, table: RawTable) -> bool:
        if self.options.date_order:
            return self.options.date_order == "month-first"
        if table.name not in self._month_first:
            self._month_first[table.name] = self._settle_order(table)
        return self._month_first[table.name]

    def _settle_order(self, table: RawTable) -> bool:
        """A day past the 12th settles it for the whole column, unless another date says the opposite."""
        seen: dict[str, tuple[RowBatch, pa.Array]] = {}
        for cells, facts in self._survey(table):
            first, second = facts["first"], facts["second"]
            day_first, month_first = pc.less_equal(second, 12), pc.less_equal(first, 12)
            signs = {
                "day": pc.and_not(day_first, month_first),
                "month": pc.and_not(month_first, day_first),
                "open": pc.and_(pc.and_(day_first, month_first), pc.not_equal(first, second)),
            }
            seen = {sign: (cells, rows) for sign, rows in signs.items() if pc.any(rows).as_py()} | seen
        if "day" in seen and "month" in seen:
            other = seen["day"][0].rows.filter(seen["day"][1])[0].as_py()
            cells, rows = seen["month"]
            cells.refuse(
                TIME, rows, f"the date is month-first, but that of row {other} is day-first", "Write all alike."
            )
        if list(seen) == ["open"]:
            cells, rows = seen["open"]
            cells.refuse(TIME, rows, "the date could be day-first or month-first", ASK_FOR_ORDER)
        return "month" in seen

    @cached_property
    def _all_have_zones(self) -> bool:
        """Then times become UTC. Beside plain dates they stay local, and beside times with no zone they are refused."""
        dates, zones = False, defaultdict[str, set[int]](set)
        for table in self.tables:
            for cells, facts in self._survey(table):
                dates = dates or bool(pc.any(facts["date_only"]).as_py())
                zones[table.name].update(facts["zone"].drop_null().unique().to_pylist())
                cells.refuse(
                    TIME,
                    pc.and_(pc.and_not(facts["given"], facts["date_only"]), facts["zone"].is_null()),
                    "the time has no zone while others have one, so they cannot be put in order",
                    "Give a zone with every time of the notes and labels, or with none.",
                )
        clocks = [offsets for offsets in zones.values() if offsets]
        if dates and not set.intersection(*clocks):
            raise UserError(
                f"The times of {' and '.join(sorted(zones))} are in different zones, and some are plain dates.",
                "Write both in one zone, or give every date a time and a zone.",
            )
        return not dates
