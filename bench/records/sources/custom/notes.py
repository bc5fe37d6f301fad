"""The user's notes, streamed to Parquet with their text as it is."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from bench.core.errors import UserError
from bench.core.records import ReadOptions, arrow_schema
from bench.records.converted import parquet_writer, writing
from bench.records.io.header import ColumnSpec
from bench.records.io.reader import open_table
from bench.records.io.table import RawTable, RowBatch
from bench.records.io.times import TimeReader
from bench.records.io.values import ids
from bench.records.io.words import trimmed
from bench.records.sources.custom.note_parts import PART_COLUMNS, join_parts, part_columns
from bench.utils.cache import Cache


def _parts_of(batch: RowBatch) -> RowBatch:
    """The columns that tie rows together, which wait in memory while the texts go to disk."""
    tying = part_columns(batch.table)
    return RowBatch(batch.table, batch.rows, {name: batch.stored(name) for name in tying if name in batch.table})


def _join(parts: list[RowBatch], path: Path, cache: Cache) -> list[str]:
    return join_parts(RowBatch.joined(parts), path, cache) if parts and parts[0].columns else []


def write_texts(file: Path, options: ReadOptions, path: Path, cache: Cache) -> None:
    """Only `note_id` and `text`, from a table that need have no other column."""
    table = open_table(file, ColumnSpec(("text",), ("patient_id", *PART_COLUMNS), options, "notes", full_rows=True))
    schema, count, parts = pa.schema(arrow_schema("notes").field(name) for name in ("note_id", "text")), 0, []
    with parquet_writer(path, schema) as writer:
        for batch in table.batches(["text", *part_columns(table)]):
            numbers = pa.arange(count, count := count + len(batch))
            writer.write_table(pa.table([numbers, batch["text"].fill_null("")], schema=schema))
            parts.append(_parts_of(batch))
    _join(parts, path, cache)


def write_notes(table: RawTable, times: TimeReader, path: Path, cache: Cache) -> list[str]:
    """Write the table `notes`, and give remarks on how its rows were read."""
    count, parts = 0, []
    with writing(path, "notes") as write:
        for batch in table.batches(["patient_id", "visit_id", "time", "category", "text", *part_columns(table)[1:]]):
            chart_time, date_only = times.times(batch)
            write(
                note_id=pa.arange(count, count := count + len(batch)),
                patient_id=ids(batch, "patient_id"),
                visit_id=ids(batch, "visit_id", required=False),
                chart_time=chart_time,
                date_only=date_only,
                category=batch.map_distinct("category", lambda rows, name: pc.utf8_lower(trimmed(rows[name]))),
                text=batch["text"].fill_null(""),
            )
            parts.append(_parts_of(batch))
    if not count:
        raise UserError(f"{table.name} has a header and no rows.", "Give it a row for each note.")
    return _join(parts, path, cache)
