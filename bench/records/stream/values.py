"""Strings to typed columns. Values as MIMIC writes them take one cast; other spellings take a slower way."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from bench.core.records import ReadOptions
from bench.records.stream.layout import BadRow, Kind

MISSING = ("", "NA", "N/A", "NULL", "null", "NaN", "nan", "NaT", "None", "<NA>", "\\N")
"""How R, pandas and databases write a missing value."""
_NOTHING = pa.scalar(None, pa.string())
_TIME = pa.timestamp("us")


def _trimmed(values: pa.Array) -> pa.Array:
    values = pc.utf8_trim_whitespace(values)
    return pc.if_else(pc.is_in(values, pa.array(MISSING)), _NOTHING, values)


def _refuse(bad: pa.Array, cause: str, remedy: str) -> None:
    index = pc.index(bad, True).as_py()
    if index >= 0:
        raise BadRow(index, cause, remedy)


def _matching(values: pa.Array, pattern: str, cause: str, remedy: str) -> pa.Array:
    _refuse(pc.invert(pc.match_substring_regex(values, f"^(?:{pattern})$", ignore_case=True)), cause, remedy)
    return values


def _name(values: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(_trimmed(values), r"^(\d+)[.,]0{1,2}$", r"\1")


def _whole(values: pa.Array) -> pa.Array:
    with suppress(pa.ArrowInvalid):
        return values.cast(pa.int64())
    # R writes a round number such as 100000 as 1e+05, with no digit lost.
    pattern = r"\d{1,15}|\d(\.\d)?e\+0[5-9]"
    values = _matching(_name(values), pattern, "it is not a whole number", "Write it in plain digits.")
    return values.cast(pa.float64()).cast(pa.int64())


def _number(values: pa.Array, separator: str) -> pa.Array:
    with suppress(pa.ArrowInvalid):
        return values.cast(pa.float64())
    values = _trimmed(values)
    if separator != ";":
        unclear = pc.match_substring_regex(values, r"^-?[1-9]\d{0,2},\d{3}$")
        _refuse(unclear, "its comma could mark thousands or decimals", "Write numbers as in 1234.5.")
    pattern = r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?"
    values = _matching(values, pattern, "it is not a number", "Write numbers as in 1234.5, or leave the field empty.")
    return pc.replace_substring(values, ",", ".").cast(pa.float64())


def _time(values: pa.Array, options: ReadOptions) -> pa.Array:
    with suppress(pa.ArrowInvalid):
        return values.cast(_TIME)
    raise BadRow(0, "it is not a date", "Write YYYY-MM-DD HH:MM:SS.")


def _flag(values: pa.Array) -> pa.Array:
    pattern = "[01]|true|false|t|f|yes|no|y|n"
    values = _matching(_name(values), pattern, "it is neither 0 nor 1", "Write 0 or 1.")
    return pc.match_substring_regex(values, "^[1ty]", ignore_case=True)


def _sex(values: pa.Array) -> pa.Array:
    values = _matching(_trimmed(values), "f|m|female|male", "it is neither F nor M", "Write F or M.")
    return pc.utf8_upper(pc.utf8_slice_codeunits(values, 0, 1))


def _code(values: pa.Array) -> pa.Array:
    values = pc.replace_substring_regex(pc.utf8_upper(_trimmed(values)), r"^(\d{4,5})\.0$", r"\1")
    # No code is this short, and 389 is never billed: it is what remains of 0389, one of the commonest codes.
    shortened = pc.match_substring_regex(values, r"^(\d{1,2}(\.\d*)?|389)$")
    _refuse(shortened, "the code has lost its leading zeros", "Use the original file, or save the codes as text.")
    return pc.replace_substring(values, ".", "")


def typed(values: pa.Array, kind: Kind, separator: str, options: ReadOptions) -> pa.Array:
    match kind:
        case "text":
            return values
        case "label":
            return _trimmed(values)
        case "name":
            return _name(values)
        case "id":
            return _whole(values).cast(pa.string())
        case "whole":
            return _whole(values)
        case "number":
            numbers = _number(values, separator)
            return pc.if_else(pc.is_nan(numbers), None, numbers)
        case "time":
            return _time(values, options)
        case "flag":
            distinct = pc.unique(values)
            with suppress(BadRow):
                return _flag(distinct).take(pc.index_in(values, distinct))
            return _flag(values)
        case "sex":
            return _sex(values)
        case "code":
            return _code(values)
