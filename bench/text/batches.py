"""Cuts notes into batches that fit the processor's cache, and works on them with every core."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.utils.cores import cores
from bench.utils.progress import progress
from bench.utils.threads import in_order

from .arrays import strings, unpack

BATCH_BYTES = 2 << 20
_ROWS_READ = 4096


class NoteBatch(NamedTuple):
    note_ids: pa.Array
    texts: pa.Array


def cut(texts: pa.Array) -> Iterator[tuple[int, pa.Array]]:
    """Slices of about `BATCH_BYTES`, each with its first row. There is at least one, and a note is never split."""
    sizes = unpack(texts)[1][:-1] + np.arange(len(texts))
    edges = [0, *(np.flatnonzero(np.diff(sizes // BATCH_BYTES)) + 1).tolist(), len(texts)]
    return ((start, texts[start:end]) for start, end in pairwise(edges))


def rows_at_once(file: pq.ParquetFile) -> int:
    """How many rows to read, so that long notes do not fill the memory."""
    size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
    return min(_ROWS_READ, int(1 + 4 * BATCH_BYTES * file.metadata.num_rows // max(size, 1)))


def _batches(file: pq.ParquetFile) -> Iterator[NoteBatch]:
    """Short notes are gathered, so that no batch but the last is small."""
    held = pa.table({"note_id": pa.array([], pa.int64()), "text": strings([])})
    for read in file.iter_batches(rows_at_once(file), columns=held.column_names):
        held = pa.concat_tables([held, pa.table(read).select(held.column_names).cast(held.schema)])
        *full, (rest, _) = cut(strings(held["text"]))
        for row, texts in full:
            yield NoteBatch(held["note_id"][row : row + len(texts)].combine_chunks(), texts)
        held = held[rest:]
    yield NoteBatch(held["note_id"].combine_chunks(), strings(held["text"]))


def map_notes[Result](work: Callable[[NoteBatch], Result], notes: Path, sought: str = "concepts") -> Iterator[Result]:
    """The results for a Parquet file of `note_id` and `text`, in its order. Memory holds one batch for each core.

    Threads suffice, as NumPy and Arrow release the interpreter lock; they cost nothing to start in any process.
    """
    with (
        pq.ParquetFile(notes, buffer_size=BATCH_BYTES, pre_buffer=False) as file,
        progress(f"Reading {sought}", file.metadata.num_rows) as advance,
    ):
        for count, result in in_order(lambda batch: (len(batch.texts), work(batch)), _batches(file), cores()):
            advance(count)
            yield result
