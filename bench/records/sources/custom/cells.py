"""Reads the cells of `features` and `events` as people type them.

Each cell is a number or a category on its own, whatever the rest of its column holds. So one new patient's row is read
just as the training rows were.
"""

from collections.abc import Callable, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from bench.core.errors import UserError
from bench.core.events import VALUE_MARK
from bench.records.io.as_text import column_text
from bench.records.io.table import RawTable
from bench.records.io.words import matches, plain

CELLS = pa.schema(
    {"row": pa.int64(), "patient_id": pa.string(), "visit_id": pa.string(), "time": pa.timestamp("us")}
    | {"date_only": pa.bool_(), "name": pa.string(), "text": pa.string(), "number": pa.float64()}
    | {"category": pa.string()}
)
"""The view `cells`. `name` is the column or the code. A cell has a `number` if a program could have written it,
a `category` if its column is known to hold those, and otherwise a `text` that is yet to be read."""
LONGEST_CATEGORY = 200

_PLAIN_NUMBER = r"-?(\d{1,30}\.?\d*|\.\d+)([eE][+-]?\d\d?)?"
_DOT_AND_THREE_DIGITS = r"-?[1-9]\d{0,2}\.\d{3}"
_BLANK = r"\.+|\?|-{1,3}|[\x{2013}\x{2014}]|[+-]?inf(inity)?|n\.a\.?|#[a-z/0]+[!?]"
_NO_NUMBER = "none|nil|unknown|unk|missing|not (available|done|recorded|measured)"
_DIGITS = r"[1-9]\d{0,2}(?:[ '\x{2019},.]\d{3})+(?:[.,]\d+)?|\d{0,30}[.,]?\d{1,30}(?:e[+-]?\d\d?)?"
_UNITS = (
    r"%|°\s?[cf]?|deg\s?[cf]?|(?:x\s?10[\^*e]?\d+|\pL*)/\pL[\pL\d./^]*|(?:mc|[kmnpuμ])?g|[dfmuμ]?l|[ckm]?m|mmol|meq|i?u"
    r"|mm\s?hg|kpa|bpm|lbs?|oz|in|cc|kcal|ms|secs?|mins?|hrs?|y|yo|yrs?|(?:unit|second|minute|hour|day|week|month|year)s?"
)
_NEGATIVE = r"^\(([\d.,]+)\)$|^([\d.,]+)-$"
"""As accountants write it."""
_PRESSURE = r"(\d\d\d?)/(\d\d\d?)(?: ?mm ?hg)?"
_FLAG = r"\(?(?:hh?|ll?|high|low)\)?|\*"
_NUMBER = rf"^([<>]?=?|[≤≥~])\s*([+\x{{2212}}-]?)[$€£]?({_DIGITS})\s*({_UNITS})?(?:\s*\*|\s+(?:{_FLAG}))?$"
# A limit such as <5 lies just beyond 5, so that <65 and >=65 differ.
_READINGS = r"""
CREATE OR REPLACE TEMP TABLE readings AS
WITH parts AS (
    SELECT name, text, min(row) AS row, unnest(regexp_extract(
        regexp_replace(text, $negative, '-\1\2'), $number, ['limit_', 'sign', 'digits', 'unit']))
    FROM cells WHERE text NOTNULL GROUP BY name, text
), habits AS (
    SELECT name, bool_or(number <> round(number)) AS fractions, bool_or(number NOTNULL) AS numbers
    FROM cells GROUP BY name
), marks AS (
    SELECT *, numbers OR bool_or(digits <> '') OVER own AS numeric,
        bool_or(regexp_matches(digits, ',(\d\d?|\d{4,})$|^0?,|\d{4},|[. ]\d{3},')) OVER own AS commas,
        coalesce(fractions, false) OR bool_or(regexp_matches(digits, '\.(\d\d?|\d{4,})$')) OVER own AS points
    FROM parts JOIN habits USING (name) WINDOW own AS (PARTITION BY name)
), separated AS (
    SELECT *, CASE
        WHEN regexp_matches(digits, '(,\d+){2}$|,.*\.') THEN ','
        WHEN regexp_matches(digits, '(\.\d+){2}$|\..*,') THEN '.'
        WHEN regexp_full_match(digits, '[1-9]\d{0,2},\d{3}') AND NOT (commas OR $semicolons AND NOT points) THEN ','
        WHEN regexp_full_match(digits, '[1-9]\d{0,2}\.\d{3}') AND $semicolons AND NOT points
            AND bool_or(commas) OVER () THEN '.'
        ELSE '' END AS thousands
    FROM marks
), valued AS (
    SELECT *, if(sign IN ('', '+'), 1, -1)
        * try_cast(replace(regexp_replace(digits, '[ ''\x{2019}' || thousands || ']', '', 'g'), ',', '.') AS DOUBLE)
        AS written,
        CASE limit_ WHEN '<' THEN -1 WHEN '>' THEN 1 ELSE 0 END * (abs(written) / 1e4 + 1e-9) + written AS amount,
        CASE WHEN text IN ('yes', 'y', 'true') THEN 1 WHEN text IN ('no', 'n', 'false') THEN 0 END AS answer
    FROM separated
)
SELECT name, text, row, coalesce(amount, answer) AS number,
    CASE WHEN number NOTNULL OR regexp_full_match(text, $blank) THEN NULL
        WHEN numeric AND regexp_full_match(text, $no_number) THEN NULL
        WHEN name IN ('sex', 'gender') AND text IN ('female', 'male') THEN text[1]
        ELSE rtrim(text, '.') END AS category,
    regexp_replace(regexp_replace(translate(unit, 'μ° ', 'u'), '^deg|s$', '', 'g'), '^y[or]?$', 'year') AS unit
FROM valued WHERE NOT regexp_full_match(text, $pressure)
UNION ALL BY NAME
SELECT name, text, row, unnest(['upper', 'lower']) AS part,
    unnest([regexp_extract(text, $pressure, 1), regexp_extract(text, $pressure, 2)])::DOUBLE AS number
FROM valued WHERE regexp_full_match(text, $pressure)
"""
_VALUES = f"""
CREATE OR REPLACE TEMP VIEW cell_values AS
SELECT patient_id, visit_id, time, date_only, name, coalesce(c.category, r.category) AS category,
    coalesce(c.number, r.number) AS number, concat_ws('{VALUE_MARK}', name, part, c.category, r.category) AS code
FROM cells c LEFT JOIN readings r USING (name, text)
"""
_SECOND_UNIT = """
SELECT name, row, first FROM (
    SELECT name, row, first(row) OVER own AS first, unit <> first(unit) OVER own AS differs
    FROM readings WHERE unit <> '' WINDOW own AS (PARTITION BY name ORDER BY row)
) WHERE differs AND name NOT IN (SELECT unnest($unread::VARCHAR[])) ORDER BY row LIMIT 1
"""


def as_texts(cells: pa.Array) -> pa.Array:
    """Cells in lower case with single spaces, and null where they are empty."""
    distinct = pc.utf8_slice_codeunits(cells, 0, LONGEST_CATEGORY).dictionary_encode()
    return pc.replace_substring_regex(plain(distinct.dictionary), r"\s+", " ").take(distinct.indices)


def text_and_number(cells: pa.Array, table: RawTable) -> dict[str, pa.Array]:
    """The columns `text` and `number` of `CELLS`. A cell has at most one of them."""
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        numbers = (cells.cast(pa.string()) if cells.type == pa.float32() else cells).cast(pa.float64(), safe=False)
        return {"text": pa.nulls(len(cells), pa.string()), "number": pc.if_else(pc.is_finite(numbers), numbers, None)}
    cells = column_text(cells)
    simple = matches(cells, _PLAIN_NUMBER)
    if table.decimal_comma:
        simple = pc.and_not(simple, matches(cells, _DOT_AND_THREE_DIGITS))
    number = pc.if_else(simple, cells, None).cast(pa.float64())
    return {"text": as_texts(pc.if_else(simple, None, cells)), "number": number}


def read_cells(database: DuckDBPyConnection, table: RawTable) -> None:
    """From the view `cells`, make `cell_values`: their ids, times and `name`, and a `category`, `number` and `code`."""
    patterns = {"number": _NUMBER, "blank": _BLANK, "no_number": _NO_NUMBER, "pressure": _PRESSURE}
    database.execute(_READINGS, patterns | {"negative": _NEGATIVE, "semicolons": table.decimal_comma})
    database.execute(_VALUES)


def refuse_mixed_units(
    database: DuckDBPyConnection, table: RawTable, column: Callable[[str], str], unread: Sequence[str] = ()
) -> None:
    """`column` gives the table's column for a `name`. The names `unread` are not checked."""
    for name, row, first in database.execute(_SECOND_UNIT, {"unread": list(unread)}).fetchall():
        place = f"{table.name}, column '{table.title(column(name))}', row {row}"
        raise UserError(
            f"{place}: the unit differs from that of row {first}.",
            "Convert them to one unit, or give each unit a column or code of its own.",
        )
