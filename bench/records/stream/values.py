"""Strings to typed columns. Values as MIMIC writes them take one cast; other spellings take a slower way."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from bench.core.records import ReadOptions
from bench.records.io.dates import ASK_FOR_ORDER, add_time_macros
from bench.records.io.values import plain
from bench.records.stream.layout import BadRow, Layout
from bench.utils.cache import Cache
from bench.utils.database import connect


def _refuse(bad: pa.Array, cause: str, remedy: str) -> None:
    index = pc.index(bad, True).as_py()
    if index >= 0:
        raise BadRow(index, cause, remedy)


def _by_value(function: Callable[[pa.Array], pa.Array], values: pa.Array) -> pa.Array:
    """A function of each value, worked out once for each distinct one."""
    distinct = values.dictionary_encode(null_encoding="encode")
    try:
        return function(distinct.dictionary).take(distinct.indices)
    except BadRow as fault:
        raise BadRow(pc.index(distinct.indices, fault.index).as_py(), fault.cause, fault.remedy) from None


def _matching(values: pa.Array, pattern: str, cause: str, remedy: str) -> pa.Array:
    _refuse(pc.invert(pc.match_substring_regex(values, f"^(?:{pattern})$")), cause, remedy)
    return values


def _label(values: pa.Array) -> pa.Array:
    spaced = pc.binary_join(pc.utf8_split_whitespace(pc.utf8_trim_whitespace(values)), " ")
    return pc.if_else(plain(values).is_null(), None, spaced)


def _name(values: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(_label(values), r"^(\d+)[.,]0{1,2}$", r"\1")


def _whole(values: pa.Array) -> pa.Array:
    pattern = r"\d{1,15}|\de\+0[5-9]"  # R writes 100000 as 1e+05
    values = _matching(_name(values), pattern, "it is not a whole number", "Write it in plain digits.")
    return values.cast(pa.float64()).cast(pa.int64())


def _flag(values: pa.Array) -> pa.Array:
    values = _matching(plain(values), "[01]([.,]0+)?|t|f|true|false|y|n|yes|no", "it is not 0 or 1", "Write 0 or 1.")
    return pc.match_substring_regex(values, "^[1ty]")


def _sex(values: pa.Array) -> pa.Array:
    values = _matching(plain(values), "f|m|female|male", "it is neither F nor M", "Write F or M.")
    return pc.utf8_upper(pc.utf8_slice_codeunits(values, 0, 1))


def _code(values: pa.Array) -> pa.Array:
    values = pc.replace_substring_regex(pc.utf8_upper(plain(values)), r"^(\d{4,5})[.,]0$", r"\1")
    # No code is this short. 389 is one, but where no code begins with 0 it is what remains of the common 0389.
    shortened = pc.match_substring_regex(values, r"^\d{1,2}(\.\d*)?$")
    if not pc.any(pc.starts_with(values, "0")).as_py():
        shortened = pc.or_(shortened, pc.equal(values, "389"))
    _refuse(shortened, "the code has lost its leading zeros", "Use the original file, or save the codes as text.")
    return _matching(pc.replace_substring(values, ".", ""), "[0-9A-Z]+", "it is not an ICD code", "Write it as 5849.")


@dataclass
class Values:
    """Reads the columns of one block of strings."""

    table: pa.Table
    layout: Layout
    separator: str
    options: ReadOptions
    cache: Cache

    def typed(self, name: str) -> pa.Array:
        values = self.table[name].combine_chunks()
        match kind := self.layout.columns[name]:
            case "text":
                return values
            case "whole":
                return _cast(values, pa.int64(), _whole)
            case "id":
                return _cast(values, pa.int64(), _whole).cast(pa.string())
            case "number":
                numbers = _cast(values, pa.float64(), self._number)
                return pc.if_else(pc.is_finite(numbers), numbers, None)
            case "time":
                return _cast(values, pa.timestamp("us"), self._time)
            case _:
                readers = {"label": _label, "name": _name, "flag": _flag, "sex": _sex, "code": _code}
                return _by_value(readers[kind], values)

    def _number(self, values: pa.Array) -> pa.Array:
        values = pc.replace_substring(plain(values), "\N{MINUS SIGN}", "-")
        if self.separator != ";":
            unclear = pc.match_substring_regex(values, r"^-?[1-9]\d{0,2},\d{3}$")
            _refuse(unclear, "its comma could mark thousands or decimals", "Write numbers as in 1234.5.")
        pattern = r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?"
        values = _matching(values, pattern, "it is not a number", "Write numbers as in 1234.5, or leave it empty.")
        return pc.replace_substring(values, ",", ".").cast(pa.float64())

    def _of_times(self, values: pa.Array, columns: str) -> pa.Table:
        with connect(self.cache) as database:
            add_time_macros(database)
            return database.from_arrow(pa.table({"text": plain(values)})).project(columns).to_arrow_table()

    @cached_property
    def _month_first(self) -> bool | None:
        """The order of day and month, if the user or a day past the 12th in one of the time columns settles it."""
        if self.options.date_order:
            return self.options.date_order == "month-first"
        times = [self.table[name].combine_chunks() for name, kind in self.layout.columns.items() if kind == "time"]
        numbers = self._of_times(pa.concat_arrays(times).unique(), "day_and_month(text)[1], day_and_month(text)[2]")
        day_first, month_first = ((pc.max(column).as_py() or 0) > 12 for column in numbers.columns)
        return month_first if day_first != month_first else None

    def _time(self, values: pa.Array) -> pa.Array:
        order = self._month_first
        read = self._of_times(
            values, f"time_as_written(text, {bool(order)}), time_as_written(text, {order is not False})"
        )
        times, other = (column.combine_chunks() for column in read.columns)
        unread = pc.and_(plain(values).is_valid(), pc.coalesce(times, other).is_null())
        _refuse(unread, "it is not a date or time", "Write it as YYYY-MM-DD HH:MM:SS.")
        short = pc.and_not(pc.coalesce(times, other).is_valid(), pc.match_substring_regex(values, r"\d{4}"))
        _refuse(short, "its year has two digits, so the century is lost", "Use the original file.")
        unsettled = pc.or_kleene(pc.not_equal(times, other), pc.xor(times.is_null(), other.is_null()))
        _refuse(unsettled, "the dates could be day-first or month-first", ASK_FOR_ORDER)
        return times


def _cast(values: pa.Array, kind: pa.DataType, slowly: Callable[[pa.Array], pa.Array]) -> pa.Array:
    with suppress(pa.ArrowInvalid):
        return values.cast(kind)
    return _by_value(slowly, values)
