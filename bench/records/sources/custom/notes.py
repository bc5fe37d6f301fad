"""The user's notes, streamed to Parquet with their text as it is."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench.core.errors import UserError
from bench.core.records import ReadOptions, arrow_schema
from bench.records.io.dates import DateParser
from bench.records.io.header import ColumnSpec
from bench.records.io.table import RawTable, RowBatch, open_table
from bench.records.io.values import ids, trimmed
from bench.utils.progress import progress

TEXTS = pa.schema({"note_id": pa.int64(), "text": pa.string()})
NOTES = arrow_schema("notes")


def _numbered(table: RawTable, names: Sequence[str]) -> Iterator[tuple[RowBatch, dict[str, pa.Array]]]:
    count = 0
    with progress("Reading notes") as advance:
        for cells in table.batches(names):
            yield cells, {"note_id": np.arange(count, count + len(cells)), "text": cells["text"].fill_null("")}
            count += len(cells)
            advance(len(cells))


def _writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """No statistics of the text, which would copy notes into the file's footer."""
    return pq.ParquetWriter(path, schema, use_dictionary=False, write_statistics=["note_id"])


def write_texts(file: Path, options: ReadOptions, path: Path) -> None:
    table = open_table(file, ColumnSpec(("text",), ("patient_id",), options, "notes"))
    with _writer(path, TEXTS) as writer:
        for _, columns in _numbered(table, ["text"]):
            writer.write_table(pa.table(columns, TEXTS))


def write_notes(table: RawTable, dates: DateParser, path: Path) -> None:
    written = 0
    with _writer(path, NOTES) as writer:
        for cells, columns in _numbered(table, ["patient_id", "visit_id", "time", "category", "text"]):
            times, date_only = dates.times(cells)
            columns |= {
                "patient_id": ids(cells, "patient_id"),
                "visit_id": ids(cells, "visit_id", required=False),
                "chart_time": times,
                "store_time": pa.nulls(len(cells)),
                "date_only": date_only,
                "category": pc.utf8_lower(trimmed(cells["category"])),
            }
            writer.write_table(pa.table(columns, NOTES))
            written += len(cells)
    if not written:
        raise UserError(f"{table.name} has a header and no rows.", "Give it a row for each note.")
