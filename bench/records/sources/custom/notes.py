"""The user's notes, streamed to Parquet with their text as it is."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from bench.core.errors import UserError
from bench.core.records import ReadOptions, arrow_schema
from bench.records.converted import parquet_writer, writing
from bench.records.io.header import ColumnSpec
from bench.records.io.reader import open_table
from bench.records.io.table import RawTable
from bench.records.io.times import TimeReader
from bench.records.io.values import ids
from bench.records.io.words import trimmed


def write_texts(file: Path, options: ReadOptions, path: Path) -> None:
    """Only `note_id` and `text`, from a table that need have no other column."""
    table, count = open_table(file, ColumnSpec(("text",), ("patient_id",), options, "notes", full_rows=True)), 0
    schema = pa.schema(arrow_schema("notes").field(name) for name in ("note_id", "text"))
    with parquet_writer(path, schema) as writer:
        for batch in table.batches(["text"]):
            numbers = pa.arange(count, count := count + len(batch))
            writer.write_table(pa.table([numbers, batch["text"].fill_null("")], schema=schema))


def write_notes(table: RawTable, times: TimeReader, path: Path) -> None:
    count = 0
    with writing(path, "notes") as write:
        for batch in table.batches(["patient_id", "visit_id", "time", "category", "text"]):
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
    if not count:
        raise UserError(f"{table.name} has a header and no rows.", "Give it a row for each note.")
