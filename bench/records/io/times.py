"""Reads the time columns of a dataset, all on one clock."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from bench.core.records import ReadOptions
from bench.records.io.clock import Clock
from bench.records.io.dates import DateParser, TimeColumn
from bench.records.io.table import RowBatch
from bench.records.io.zones import ASK_FOR_ZONE, NO_ZONE, ZoneSurvey, has_no_zone

REST_OF_DAY = pa.scalar(24 * 3600 * 10**6 - 1, pa.duration("us"))


def find_clock(columns: Iterable[TimeColumn], dates: DateParser) -> Clock:
    """The clock of these columns, judged by all their rows."""
    survey = ZoneSurvey()
    for column in columns:
        if column.name in column.table:
            for batch in column.table.batches([column.name], math.inf):
                parsed = dates.skim(batch, column.name)
                has_zones = parsed["offset"].null_count < len(parsed)
                survey.add(column, batch, dates.parse(batch, column.name) if has_zones else parsed)
    return survey.clock(dates.options.time_zone)


@dataclass
class TimeReader:
    """`columns` are all that will be compared with each other. They are surveyed only if a zone turns up in one."""

    options: ReadOptions
    columns: Sequence[TimeColumn]
    clock: Clock | None = None
    """It may be given, where the columns are only a part of the dataset."""
    full_years: bool = False

    @cached_property
    def dates(self) -> DateParser:
        return DateParser(self.options, self.columns, self.full_years)

    def times(self, batch: RowBatch, name: str = "time") -> tuple[pa.Array, pa.Array]:
        """When each row happened (null if its cell is empty), and whether that is only a date, as its midnight."""
        return self._read(batch, name, predicts=False)

    def prediction_times(self, batch: RowBatch, name: str = "time") -> pa.Array:
        """When each row is predicted. A date alone means the end of that day."""
        times, date_only = self._read(batch, name, predicts=True)
        return pc.if_else(date_only, pc.add(times, REST_OF_DAY), times)

    def remarks(self) -> list[str]:
        return self.clock.remarks() if self.clock else []

    def _read(self, batch: RowBatch, name: str, predicts: bool) -> tuple[pa.Array, pa.Array]:
        parsed = self.dates.parse(batch, name)
        has_zone = parsed["offset"].is_valid()
        if self.clock is None and has_zone.true_count:
            self.clock = find_clock(self.columns, self.dates)
        clock = self.clock or Clock(self.options.time_zone)
        if not self.options.time_zone:
            if clock.zone:
                batch.refuse(name, has_no_zone(parsed), NO_ZONE, ASK_FOR_ZONE)
            else:
                batch.refuse(name, has_zone, "the time has a zone while others have none", ASK_FOR_ZONE)
        return clock.convert(parsed, predicts), parsed["date_only"]
