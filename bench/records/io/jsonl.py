"""JSON Lines, or one JSON array, with an object for each row. DuckDB parses it."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from bench.core.errors import UserError
from bench.records.io import limits
from bench.records.io.as_text import column_text
from bench.records.io.blocks import line_blocks, opening, wrong_encoding
from bench.records.io.header import ColumnSpec
from bench.records.io.rows import half_character
from bench.records.io.table import NumberedColumns, RawTable
from bench.utils.database import connect
from bench.utils.names import normalise_name

_HALF_CHARACTER = re.compile(r"\\ud[89ab]..(?!\\ud[c-f])", re.IGNORECASE)


def _array_items(database: DuckDBPyConnection, path: Path, encoding: str) -> pa.Array:
    text, limit = "", limits.HELD_BYTES // 5
    for block in line_blocks(path, encoding):
        if len(text := text + block.decode()) > limit:
            raise limits.too_large(path.name, limit, "characters in a JSON array", "Save it as JSON Lines.")
    query = "SELECT unnest(if(json_valid($1), json_extract($1, '$[*]'), [NULL]))::VARCHAR"
    return database.sql(query, params=[text]).to_arrow_table()[0].combine_chunks()


def _objects(database: DuckDBPyConnection, path: Path, encoding: str) -> Iterator[pa.Array]:
    """Register each block of objects in turn as the view `objects` (row, line), and yield its rows' numbers."""
    blocks = (pa.array(block.splitlines(), pa.string()) for block in line_blocks(path, encoding))
    start, done = opening(path, encoding), 0
    if b"\0" in start[:1000]:
        raise wrong_encoding(path, encoding)
    for lines in [_array_items(database, path, encoding)] if start.lstrip().startswith(b"[") else blocks:
        objects = pa.record_batch({"row": pa.arange(done + 1, done + len(lines) + 1), "line": lines})
        objects = objects.filter(pc.match_substring_regex(lines, r"\S").fill_null(True))
        done += len(lines)
        database.register("objects", pa.table(objects))
        faults = r"FROM objects WHERE (json_valid(line) AND regexp_matches(line, '^\s*\{')) IS NOT true LIMIT 1"
        for row, line in database.sql(faults).fetchall():
            if line and _HALF_CHARACTER.search(line):
                raise half_character(path.name, row)
            place = f"{path.name}, row {row}," if line else path.name
            raise UserError(f"{place} is not valid JSON for a table.", 'Write each row as {"column": "value", ...}.')
        yield objects["row"]


def _cells(texts: pa.Array, types: pa.Array) -> pa.Array:
    """As every other format spells them: 7.0 is 7, and an empty string is null."""
    numbers = pc.if_else(pc.equal(types, "DOUBLE"), texts, None).cast(pa.float64())
    texts = pc.if_else(numbers.is_valid(), column_text(numbers), texts)
    words = pc.utf8_capitalize(pc.if_else(pc.equal(types, "BOOLEAN"), texts, None))
    return pc.if_else(pc.equal(texts, ""), None, pc.coalesce(words, texts))


def _read(path: Path, spec: ColumnSpec, keys: list[list[str]], places: Sequence[int]) -> Iterator[NumberedColumns]:
    """`keys` has the spellings of each column."""
    asked = [(place, key) for place in places for key in keys[place]]
    pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for _, key in asked]
    single = spec.places([spellings[0] for spellings in keys]).values()
    with connect() as database:
        for rows in _objects(database, path, spec.options.encoding):
            query = "SELECT json_extract_string(line, $1), json_type(line, $1) FROM objects"
            found = database.sql(query, params=[pointers or ["/"]]).to_arrow_table()
            columns: dict[int, pa.Array] = {}
            for index, (place, key) in enumerate(asked):
                texts, types = (pc.list_element(lists, index).combine_chunks() for lists in found.columns)
                for row in rows.filter(pc.is_in(types, pa.array(["ARRAY", "OBJECT"]))) if place in single else ():
                    fault = f"{path.name}, column '{key}', row {row}, holds several values."
                    raise UserError(fault, "Give it a single one.")
                cells = _cells(texts, types)
                columns[place] = pc.coalesce(cells, columns[place]) if place in columns else cells
            yield rows, [columns[place] for place in places]


def open_json(path: Path, spec: ColumnSpec) -> RawTable:
    """The header is every key of every row, as a row may leave out what it lacks."""
    keys: dict[str, None] = {}
    with connect() as database:
        for rows in _objects(database, path, spec.options.encoding):
            lists = database.sql("SELECT json_keys(line) FROM objects GROUP BY ALL ORDER BY min(row)").fetchall()
            keys |= dict.fromkeys(key for (listed,) in lists for key in listed)
            if len(keys) > limits.COLUMNS or (len(rows) and rows[-1].as_py() > limits.ROWS):
                break
    spellings: dict[str, list[str]] = {}
    for key in keys:
        spellings.setdefault(normalise_name(key), []).append(key)
    header = [first for first, *_ in spellings.values()]
    spec.find_header(path.name, [header])
    return RawTable.of(path.name, header, spec, partial(_read, path, spec, list(spellings.values())))
