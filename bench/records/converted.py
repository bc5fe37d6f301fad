"""Helps a source's reader to write its tables, and what it found in them, into the cache."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from bench.core.records import DROPPED, REMARKS, UNUSED_TIMES, Source, TableLoader, arrow_schema
from bench.utils.cache import Cache
from bench.utils.serialise import to_json

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq


def table_file(folder: Path, table: str) -> Path:
    return folder / f"{table}.parquet"


def parquet_writer(file: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """A writer for a table that may hold notes.

    It keeps no dictionary or statistics of `text`, which would be slow and copy notes into the file's footer. Notes
    are read many times, and LZ4 unpacks twice as fast as the default.
    """
    import pyarrow.parquet as pq

    others = [name for name in schema.names if name != "text"]
    return pq.ParquetWriter(file, schema, compression="lz4", use_dictionary=others, write_statistics=others)


@contextmanager
def writing(file: Path, table: str) -> Iterator[Callable[..., None]]:
    """Gives a function that appends rows to a table of `SCHEMA`, as columns by name. Those not given are null."""
    import pyarrow as pa

    schema = arrow_schema(table)
    with parquet_writer(file, schema) as writer:

        def write(**columns: pa.Array) -> None:
            if rows := len(next(iter(columns.values()))):
                filled = [columns.get(field.name, pa.nulls(rows, field.type)) for field in schema]
                writer.write_table(pa.table(filled, schema=schema))

        yield write


def write_findings(
    file: Path, dropped: Mapping[str, int] = {}, remarks: Sequence[str] = (), unused_times: Sequence[str] = ()
) -> None:
    """Store, beside a table's file, what `Records.dropped`, `remarks` and `unused_times` will return for it."""
    counts = {cause: count for cause, count in dropped.items() if count}
    for name, findings in ((DROPPED, counts), (REMARKS, remarks), (UNUSED_TIMES, unused_times)):
        if findings:
            file.with_suffix(name).write_text(to_json(findings))


def copy_findings(file: Path, folder: Path) -> None:
    """Copy what `write_findings` stored beside a table's file, for a new file of the same name in this folder."""
    for findings in file.parent.glob(f"{file.stem}.*.json"):
        shutil.copy(findings, folder)


def converted(
    source: Source, cache: Cache, convert: Callable[[Path], None], names: Iterable[str]
) -> dict[str, TableLoader]:
    """Tables that are converted together on first use. `convert(folder)` writes the `table_file` of each name."""

    def loader(name: str) -> TableLoader:
        return lambda _: table_file(cache.build("records", source.key(cache), convert), name)

    return {name: loader(name) for name in names}
