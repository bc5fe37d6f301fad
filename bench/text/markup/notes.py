"""The one place where a source's notes lose their markup, before any task or model reads them."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench.core.records import Records
from bench.records.converted import copy_findings
from bench.utils.cache import Cache
from bench.utils.columns import with_column
from bench.utils.progress import progress
from bench.utils.serialise import digest

from ..batches import BATCH_BYTES, rows_at_once
from ..rules import Rules, load_rules, rules_key
from . import plain_texts


def with_plain_notes(records: Records) -> Records:
    """The same records, whose notes are plain text. A file of notes without any markup is used as it is."""
    if "notes" not in records.tables:
        return records
    return replace(
        records, tables={**records.tables, "notes": lambda _: _plain(records.parquet("notes"), records.cache)}
    )


def _plain(notes: Path, cache: Cache) -> Path:
    folder = cache.build("plain", digest(rules_key(), cache.content(notes)), lambda to: _write(notes, load_rules(), to))
    return folder / notes.name if (folder / notes.name).is_file() else notes


def _write(notes: Path, rules: Rules, folder: Path) -> None:
    with pq.ParquetFile(notes, buffer_size=BATCH_BYTES, pre_buffer=False) as file:
        rows = rows_at_once(file)
        if not any(
            plain_texts(batch["text"], rules).conversions for batch in file.iter_batches(rows, columns=["text"])
        ):
            return
        # No statistics of the text, which would copy notes into the file's footer.
        options = {"use_dictionary": False, "write_statistics": ["note_id"]}
        with (
            pq.ParquetWriter(folder / notes.name, file.schema_arrow, **options) as writer,
            progress("Removing markup", file.metadata.num_rows) as advance,
        ):
            for batch in file.iter_batches(rows):
                plain = plain_texts(batch["text"], rules).texts.cast(batch["text"].type)
                writer.write_table(with_column(pa.table(batch), "text", plain).cast(file.schema_arrow))
                advance(len(batch))
    copy_findings(notes, folder)
