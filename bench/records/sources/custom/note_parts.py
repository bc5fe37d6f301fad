"""Notes that an export has cut into rows, or holds in several versions: the columns `note_id`, `line` and `version`."""

from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection

from bench.core.records import VERSION_COLUMNS
from bench.records.converted import parquet_writer
from bench.records.io.table import RawTable, RowBatch
from bench.records.io.values import ids, numbers
from bench.utils.cache import Cache
from bench.utils.database import connect

PART_COLUMNS = ("note_id", "version", "line")
_NOTES_AT_ONCE = 2048
_PART = "patient, document, version, line"

# A row that repeats another, as a careless join makes it, is read once.
_PARTS = f"""
CREATE TABLE parts AS
SELECT note_id, row, {_PART}, min(note_id) OVER (PARTITION BY patient, document, version) AS note,
    lead(note_id) OVER (PARTITION BY patient, document, version ORDER BY line NULLS FIRST) AS next,
    count(*) OVER (PARTITION BY {_PART}) > 1 AS clashes
FROM (
    FROM given JOIN (SELECT note_id, md5_number(text) AS content FROM rows) USING (note_id)
    QUALIFY row_number() OVER (PARTITION BY {_PART}, content ORDER BY note_id) = 1
)
"""
# Cuts at a fixed length fall within words, and often beside a space. Cuts that all dropped their space were wraps.
_ROWS_ARE_LINES = r"""
WITH edges AS (
    SELECT note_id, length(text) AS length, hash(text) AS content, regexp_matches(text, '[\r\n]')::INTEGER AS broken,
        regexp_matches(text, '\s$')::INTEGER AS spaced, regexp_matches(text, '^\s*\p{Ll}')::INTEGER AS continues
    FROM rows
), cuts AS (
    SELECT one.* REPLACE (other.continues AS continues), (one.length = max(one.length) OVER ())::INTEGER AS longest
    FROM parts JOIN edges one USING (note_id) JOIN edges other ON parts.next = other.note_id
)
SELECT avg(broken) < 0.01 AND (
    avg(spaced) < 0.5 AND avg(continues) < 0.5
        AND (min(longest) = 0 OR count(DISTINCT content) = 1 AND max(length) < 200)
    OR count(DISTINCT content) >= 30 AND avg(spaced) < 0.02 AND avg(longest) < 0.5
)
FROM cuts
"""
_VERSIONS = """
CREATE TABLE versions AS
SELECT note, if(count(*) OVER document > 1, first(note) OVER ordered, NULL) AS first_version,
    (row_number() OVER ordered)::INTEGER AS version
FROM (SELECT DISTINCT note, patient, document, version AS number FROM parts)
WINDOW document AS (PARTITION BY patient, document), ordered AS (document ORDER BY number NULLS FIRST)
"""
# A note is known when its last row is, and a version never before the one that it replaces.
_TIMES = """
CREATE TABLE times AS
WITH own AS (
    SELECT note, max({'day': chart_time::DATE, 'date_only': date_only, 'time': chart_time})
        FILTER (chart_time NOTNULL) AS stamp
    FROM parts JOIN rows USING (note_id) GROUP BY note
)
SELECT note, if(stamp ISNULL, NULL, max(stamp) OVER ordered) AS known, stamp <= lag(stamp) OVER ordered AS undated
FROM own JOIN versions USING (note) WINDOW ordered AS (PARTITION BY coalesce(first_version, note) ORDER BY version)
"""


def part_columns(table: RawTable) -> list[str]:
    """The columns that tie rows together. A `note_id` alone ties none."""
    tied = "note_id" in table and ("line" in table or "version" in table)
    return ["patient_id", *PART_COLUMNS] if tied else []


def _given(parts: RowBatch) -> pa.Table | None:
    """Each row's note, version and line, or None if no two rows share a note. A row with no id stands alone."""
    count = len(parts)
    own = pc.binary_join_element_wise(" ", pa.arange(0, count).cast(pa.string()), "")
    keys = pa.table(
        {
            "patient": ids(parts, "patient_id", required=False),
            "document": pc.coalesce(ids(parts, "note_id", required=False), own),
        }
    )
    if len(keys.group_by(keys.column_names).aggregate([])) == count:
        return None
    version = {"version": pc.replace_substring_regex(parts["version"], r"^\s*[vV]", "")}
    order = {"version": numbers(RowBatch(parts.table, parts.rows, version), "version"), "line": numbers(parts, "line")}
    return pa.table(
        {"note_id": pa.arange(0, count), "row": parts.rows, **dict(zip(keys.column_names, keys, strict=True)), **order}
    )


def _refuse_clashes(database: DuckDBPyConnection, parts: RowBatch) -> None:
    clashing = database.sql("SELECT row FROM parts WHERE clashes").to_arrow_table()["row"].combine_chunks()
    named = " and ".join(f"'{parts.table.title(name)}'" for name in PART_COLUMNS if name in parts.table)
    parts.refuse(
        "note_id",
        pc.is_in(parts.rows, clashing),
        f"another row of this patient has the same {named}, and another text",
        "Give each note an id of its own, and number its rows in `line` and its versions in `version`.",
    )


def _joined(rows: pa.RecordBatchReader, separator: str) -> Iterator[dict[str, Any]]:
    """A note takes each of its other columns from the first of its rows that has it."""
    for _, group in groupby((row for batch in rows for row in batch.to_pylist()), itemgetter("note_id")):
        lines = list(group)
        filled = {name: value for line in reversed(lines) for name, value in line.items() if value is not None}
        yield filled | {"text": separator.join(line["text"] for line in lines)}


def join_parts(parts: RowBatch, path: Path, cache: Cache) -> list[str]:
    """Rewrite a Parquet file that has a note for each row, so that it has one for each version of each note.

    Args:
        parts: The `part_columns` of all the rows.
        path: The file, whose `note_id` counts the rows. A joined note takes that of its first row.
        cache: Where DuckDB may spill.

    Returns:
        Remarks on how the rows were read.
    """
    if (given := _given(parts)) is None:
        return []
    rows = path.rename(path.with_name("rows.parquet"))
    with connect(cache) as database:
        database.register("given", given)
        database.read_parquet(str(rows), hive_partitioning=False).create_view("rows")
        database.execute(_PARTS)
        _refuse_clashes(database, parts)
        database.execute(_VERSIONS)
        schema, replaced, undated = pq.read_schema(rows), "note AS note_id", False
        timed = "chart_time" in schema.names
        if timed:
            database.execute(_TIMES)
            replaced += ", known.time AS chart_time, known.date_only AS date_only"
            [(undated,)] = database.sql("SELECT bool_or(undated) FROM times").fetchall()
        [(lines,)] = database.sql(_ROWS_ARE_LINES).fetchall()
        if database.sql("FROM versions WHERE first_version NOTNULL LIMIT 1").fetchall():
            schema = pa.schema([*schema, *(pa.field(name, pa.int64()) for name in VERSION_COLUMNS)])
        ordered = database.sql(f"""
            SELECT rows.* REPLACE ({replaced}), first_version, versions.version
            FROM parts JOIN rows USING (note_id) JOIN versions USING (note) {"JOIN times USING (note)" if timed else ""}
            ORDER BY note, line NULLS FIRST
        """)
        notes = _joined(ordered.to_arrow_reader(_NOTES_AT_ONCE), "\n" if lines else "")
        with parquet_writer(path, schema) as writer:
            while batch := list(islice(notes, _NOTES_AT_ONCE)):
                writer.write_table(pa.Table.from_pylist(batch, schema))
    rows.unlink()
    remarks = {
        "Each row of a note seems to be one of its lines, so the rows are joined with line breaks.": lines,
        "Some versions of a note have no later time than the one before, so they replace it from the start.": undated,
    }
    return [remark for remark, applies in remarks.items() if applies]
