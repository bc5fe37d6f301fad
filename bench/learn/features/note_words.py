"""Every word of a file of notes as a number. The cache keeps this pass for every task and every input."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bench.core import versions
from bench.core.cohort import Cohort
from bench.core.examples import Ints
from bench.learn.features.note_lists import NoteLists
from bench.learn.features.notes import notes_file
from bench.learn.features.ragged import RaggedArray
from bench.utils.cache import Cache, digest

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class NoteWords:
    spellings: pa.Array
    """Distinct, and of all splits: a vocabulary comes from the training notes' numbers."""
    notes: NoteLists
    """Each note's words, as places in `spellings`."""

    @staticmethod
    def of(cohort: Cohort, letters_only: bool, cache: Cache) -> NoteWords:
        from pyarrow.parquet import ParquetFile

        from bench.text import rules_key

        path = notes_file(cohort)
        key = digest(versions.FEATURES, rules_key(), cache.content(path), letters_only)
        folder = cache.build("words", key, lambda draft: _write(path, letters_only, draft))
        with ParquetFile(folder / "spellings.parquet") as file:
            return NoteWords(file.read()["spelling"].combine_chunks(), NoteLists(folder, np.int32))


def _write(path: Path, letters_only: bool, folder: Path) -> None:
    import pyarrow as pa
    from pyarrow.parquet import write_table

    from bench import text
    from bench.text.batches import NoteBatch, map_notes

    numbers: dict[str, int] = defaultdict(count().__next__)

    def split(batch: NoteBatch) -> tuple[Ints, pa.Array]:
        texts = text.letters_only(batch.texts) if letters_only else batch.texts
        return batch.note_ids.to_numpy(), text.split_words(texts)

    def numbered() -> Iterator[tuple[Ints, RaggedArray]]:
        for ids, lists in map_notes(split, path, "words"):
            spellings = lists.values.dictionary.to_numpy(zero_copy_only=False)
            own = np.fromiter(map(numbers.__getitem__, spellings), np.int32, len(spellings))
            yield ids, RaggedArray.like(lists, own[lists.values.indices.to_numpy()])

    NoteLists(folder, np.int32).write(numbered())
    write_table(pa.table({"spelling": pa.array(list(numbers), pa.string())}), folder / "spellings.parquet")
