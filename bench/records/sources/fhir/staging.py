"""Reads an export's files once, into flat tables on disk. Memory holds only a block of lines and a batch of rows."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench.core.records import ReadOptions
from bench.records.io.clock import Clock
from bench.records.sources.fhir.lines import resource_blocks
from bench.records.sources.fhir.resources import Other
from bench.records.sources.fhir.rows import COLUMNS, Row, rows_of
from bench.records.sources.fhir.times import Times, on_clock
from bench.utils.time_zones import time_zone

BATCH_ROWS = 1 << 15
TEXTS = "texts.arrow"
"""The texts of the table Document, in the order of its column `place`. They are joined to nothing, only streamed."""
_TYPES = {"whole": pa.int64(), "number": pa.float64(), "flag": pa.bool_(), "texts": pa.list_(pa.string())}
_FIELDS = {"start": "period.start", "finish": "period.end", "issued": "date or issued", "updated": "meta.lastUpdated"}
"""What messages call those columns that are not named as their fields are."""


@dataclass
class _FlatTable:
    """Rows on their way to a Parquet file. They are numbered from 0 in the column `place`."""

    file: Path
    kinds: Mapping[str, str]
    held: list[Row] = field(default_factory=list)
    count: int = 0
    writer: pq.ParquetWriter | None = None

    def flush(self, name: str, times: Times, stack: ExitStack) -> None:
        """Write the rows in hand, which all come from the file with this name."""
        columns = {"place": pa.arange(self.count, self.count + len(self.held))}
        cells = zip(*self.held, strict=True) if self.held else [()] * len(self.kinds)
        for (column, kind), values in zip(self.kinds.items(), cells, strict=True):
            columns[column] = pa.array(values, _TYPES.get(kind, pa.string()))
            if kind in ("time", "update"):  # servers write their own stamps in UTC, which says nothing of the hospital
                title = _FIELDS.get(column, column)
                columns[column] = times.parsed(name, columns["line"], title, columns[column], kind == "time")
        rows = pa.table(columns)
        self.writer = self.writer or stack.enter_context(pq.ParquetWriter(self.file, rows.schema))
        self.writer.write_table(rows)
        self.count, self.held = self.count + len(rows), []


@dataclass
class Staged:
    """A folder with a Parquet file for each table of `COLUMNS`, and `TEXTS`."""

    folder: Path
    clock: Clock = field(default_factory=Clock)
    other_resources: int = 0
    exported: datetime | None = None
    """When the export was made, if its log says so."""

    def table(self, name: str) -> Path:
        return self.folder / f"{name}.parquet"

    def texts(self) -> Iterator[pa.Array]:
        with pa.OSFile(str(self.folder / TEXTS)) as file, pa.ipc.open_stream(file) as batches:
            yield from (batch[0] for batch in batches)

    def count_other(self, other: Other) -> None:
        self.other_resources += other.resource_type is not None
        with suppress(TypeError, KeyError, ValueError):
            self.exported = datetime.fromisoformat(other.event_detail["transactionTime"])


def _put_on_clock(draft: Path, file: Path, clock: Clock) -> None:
    def converted(batch: pa.RecordBatch) -> pa.RecordBatch:
        columns = (on_clock(clock, one) if pa.types.is_struct(one.type) else one for one in batch.columns)
        return pa.record_batch(list(columns), names=batch.schema.names)

    with pq.ParquetFile(draft, pre_buffer=False) as rows:
        schema = converted(pa.RecordBatch.from_pylist([], rows.schema_arrow)).schema
        with pq.ParquetWriter(file, schema) as writer:
            for batch in rows.iter_batches(4 * BATCH_ROWS):
                writer.write_batch(converted(batch))
    draft.unlink()


def stage(files: Mapping[str, Path], options: ReadOptions, folder: Path) -> Staged:
    """Flatten every resource of these files, which are given by their names in messages."""
    staged, times, schema = Staged(folder), Times(options), pa.schema({"text": pa.string()})
    tables = {
        table: _FlatTable(folder / f"{table}.draft", dict(map(str.split, columns.split(","))))
        for table, columns in COLUMNS.items()
    }
    with ExitStack() as stack:
        text_writer = stack.enter_context(pa.ipc.new_stream(str(folder / TEXTS), schema))
        for name, path in files.items():
            for resources in resource_blocks(path, name, options.encoding):
                texts = []
                for line, resource in resources:
                    if isinstance(resource, Other):
                        staged.count_other(resource)
                        continue
                    table, rows, text = rows_of(line, resource)
                    tables[table].held += rows
                    if table == "Document":
                        texts.append(text)
                text_writer.write_batch(pa.record_batch([pa.array(texts, pa.binary()).view(pa.string())], schema))
                for flat in tables.values():
                    if len(flat.held) >= BATCH_ROWS:
                        flat.flush(name, times, stack)
            for flat in tables.values():
                if flat.held or not flat.writer:
                    flat.flush(name, times, stack)
    staged.clock = times.clock()
    if staged.exported and staged.exported.tzinfo:
        staged.exported = staged.exported.astimezone(time_zone(staged.clock.zone or "UTC")).replace(tzinfo=None)
    for table, flat in tables.items():
        _put_on_clock(flat.file, staged.table(table), staged.clock)
    return staged
