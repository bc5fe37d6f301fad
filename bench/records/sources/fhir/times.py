"""FHIR's times, read by the same parser and put on a clock by the same policy as those of any table."""

import calendar
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from bench.core.records import ReadOptions
from bench.records.io.clock import Clock
from bench.records.io.dates import DateParser, TimeColumn
from bench.records.io.table import RawTable, RowBatch
from bench.records.io.zones import ZoneSurvey

_DATE = len("2024-01-31")
_PLACEHOLDER = r"^(000[01]|9999)|^\s*$"
"""Years that systems write for a time that is unknown or has not come."""
_PARSED = pa.struct({"time": pa.timestamp("us"), "date_only": pa.bool_(), "offset": pa.int64()})


def _last_day(text: str | None) -> str | None:
    """A year or a month alone is taken as its last day."""
    year, _, month = (text or "").partition("-")
    if len(year) != 4 or not year.isdecimal() or month not in ("", *(f"{number:02}" for number in range(1, 13))):
        return text
    return f"{year}-{month or 12}-{calendar.monthrange(int(year), int(month or 12))[1]}"


@dataclass
class Times:
    """Parses times as they come. Their `clock` is known only when all have been seen."""

    options: ReadOptions
    survey: ZoneSurvey = field(default_factory=ZoneSurvey)

    def __post_init__(self) -> None:
        self.parser = DateParser(replace(self.options, date_order=None), full_years=True)

    def parsed(self, file: str, lines: pa.Array, title: str, texts: pa.Array, surveyed: bool) -> pa.StructArray:
        """Dates and full times are parsed apart, because each kind alone takes the parser's quick way."""
        if texts.null_count == len(texts):
            return pa.nulls(len(texts), _PARSED)
        table = RawTable(file, [title], {title: 0}, (), lambda _: iter(()))
        texts = pc.if_else(pc.match_substring_regex(texts, _PLACEHOLDER), None, texts)
        lengths = pc.binary_length(texts)
        if (partial := pc.less(lengths, _DATE).fill_null(False)).true_count:
            days = pa.array(map(_last_day, texts.filter(partial).to_pylist()), pa.string())
            texts = pc.replace_with_mask(texts, partial, days)
        is_date = pc.less_equal(lengths, _DATE).fill_null(False)
        dates, times = (
            self.parser.parse(RowBatch(table, lines, {title: pc.if_else(wanted, texts, None)}), title)
            for wanted in (is_date, pc.invert(is_date))
        )
        columns = {one.name: pc.if_else(is_date, dates[one.name], times[one.name]).cast(one.type) for one in _PARSED}
        if surveyed:
            whole = TimeColumn(replace(table, name="the FHIR export"), title)
            self.survey.add(whole, RowBatch(table, lines, {title: texts}), pa.record_batch(columns))
        return pa.record_batch(columns).to_struct_array()

    def clock(self) -> Clock:
        return self.survey.clock(self.options.time_zone)


def on_clock(clock: Clock, parsed: pa.StructArray) -> pa.Array:
    if parsed.null_count == len(parsed):
        return pa.nulls(len(parsed), pa.timestamp("us"))
    return clock.convert(pa.RecordBatch.from_struct_array(parsed), predicts=False)
