"""Streams notes in the order of their file, and regroups what is found in them by step."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.learn.features.note_lists import NoteLists
from bench.learn.features.ragged import RaggedArray
from bench.learn.features.reuse import array_key
from bench.utils.arrays import Ints
from bench.utils.cache import Cache
from bench.utils.progress import progress
from bench.utils.serialise import digest

if TYPE_CHECKING:
    import pyarrow as pa

NOTES_AT_ONCE = 1024


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """A temporary folder inside the cache entry that is being built, so that working files stay as private as it."""
    with TemporaryDirectory(dir=folder) as name:
        yield Path(name)


def notes_file(cohort: Cohort) -> Path:
    if cohort.notes is None:
        raise UserError(
            "This data has observations but no text, which the model needs.",
            "Choose a model that reads observations, such as cantrip or lr.",
        )
    return cohort.notes


def step_notes(cohort: Cohort) -> RaggedArray:
    """The ids of each step's notes. Without text, a step is its own note."""
    if cohort.notes is None:
        return RaggedArray(np.arange(len(cohort.steps)), np.arange(len(cohort.steps) + 1))
    notes = cohort.steps["notes"].combine_chunks()
    return RaggedArray.like(notes, notes.flatten().to_numpy())


def steps_key(cohort: Cohort, cache: Cache) -> str:
    """A key for the text of every step. It does not depend on the labels or the split."""
    steps = step_notes(cohort)
    return digest(cache.content(notes_file(cohort)), array_key(steps.values, steps.offsets))


def chosen(batches: Iterable[pa.RecordBatch], wanted: Ints) -> Iterator[pa.RecordBatch]:
    """The rows whose `note_id` is wanted, a few at a time."""
    wanted = np.sort(wanted)
    with progress("Reading notes", len(np.unique(wanted))) as advance:
        for batch in batches:
            ids = batch["note_id"].to_numpy()
            rows = batch.filter(np.searchsorted(wanted, ids, "right") > np.searchsorted(wanted, ids))
            for start in range(0, len(rows), NOTES_AT_ONCE):
                yield rows.slice(start, NOTES_AT_ONCE)
            advance(len(rows))


def note_texts(path: Path, wanted: Ints) -> Iterator[tuple[Ints, pa.Array]]:
    """Batches of the wanted notes' ids and texts."""
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path, pre_buffer=False, buffer_size=1 << 22) as file:
        for batch in chosen(file.iter_batches(NOTES_AT_ONCE, columns=["note_id", "text"]), wanted):
            yield batch["note_id"].to_numpy(), batch["text"].fill_null("")


def by_step(
    steps: RaggedArray, notes: Iterable[tuple[Ints, RaggedArray]], dtype: DTypeLike, folder: Path
) -> Iterator[RaggedArray]:
    """From a list for each note, a list for each step, some steps at a time. The notes' lists are spooled to disk."""
    with scratch(folder) as spool:
        spooled = NoteLists(spool, dtype)
        spooled.write(notes)
        yield from spooled.joined(steps)


class Truncation:
    """Keeps the first `limit` values of each step, and counts how many were cut off."""

    def __init__(self, limit: int) -> None:
        self.limit, self.read, self.total = limit, 0, 0

    def __call__(self, steps: RaggedArray) -> RaggedArray:
        head = steps.head(self.limit)
        self.read, self.total = self.read + len(head.values), self.total + len(steps.values)
        return head

    def remarks(self, stated_limit: int, units: str) -> list[str]:
        if self.read == self.total:
            return []
        share = 1 - self.read / self.total
        amount = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
        return [f"A step is read up to {stated_limit:,} {units}, which cuts off {amount} of them."]
