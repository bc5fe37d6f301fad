"""Splits a file of notes into numbered words. The cache keeps this pass for every task, fold and input."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bench.core import versions
from bench.core.cohort import Cohort
from bench.learn.features.identifiers import mask_identifiers
from bench.learn.features.note_lists import NoteLists
from bench.learn.features.notes import notes_file
from bench.learn.features.ragged import RaggedArray
from bench.utils.arrays import Ints
from bench.utils.cache import Cache
from bench.utils.serialise import digest, read_json, to_json

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class WordConfig:
    """How notes are split into words. It is stored with a vocabulary, and what is not stored takes these defaults."""

    letters_only: bool = False
    """Remove stop words and non-letters."""
    masked: bool = False
    """Remove what `mask_identifiers` finds."""
    marks: bool = False
    """Keep each punctuation mark as a word."""
    limit: int = 0
    """The most words of a step that the `words` input holds."""

    def save(self, folder: Path) -> None:
        (folder / "reading.json").write_text(to_json(self))

    @staticmethod
    def load(folder: Path) -> WordConfig:
        return WordConfig(**read_json(file)) if (file := folder / "reading.json").exists() else WordConfig()


ALL_WORDS = WordConfig(masked=True)


@dataclass(frozen=True)
class NoteWords:
    spellings: pa.Array
    """The distinct words of all splits. A vocabulary takes only those that training notes hold."""
    notes: NoteLists
    """Each note's words, as positions in `spellings`."""
    key: str
    """The key of its cache entry."""

    @staticmethod
    def of(cohort: Cohort, config: WordConfig, cache: Cache) -> NoteWords:
        from pyarrow.parquet import ParquetFile

        from bench.text import rules_key

        path = notes_file(cohort)
        key = digest(versions.FEATURES, rules_key(), cache.content(path), replace(config, limit=0))
        folder = cache.build("words", key, lambda draft: _write(path, config, draft))
        with ParquetFile(folder / "spellings.parquet") as file:
            return NoteWords(file.read()["spelling"].combine_chunks(), NoteLists(folder, np.int32), key)


def _write(path: Path, config: WordConfig, folder: Path) -> None:
    import pyarrow as pa
    from pyarrow.parquet import write_table

    from bench import text
    from bench.text.batches import NoteBatch, map_notes

    numbers: dict[str, int] = defaultdict(count().__next__)

    def split(batch: NoteBatch) -> tuple[Ints, pa.Array]:
        texts = mask_identifiers(batch.texts) if config.masked else batch.texts
        words = text.split_words(text.letters_only(texts) if config.letters_only else texts, config.marks)
        return batch.note_ids.to_numpy(), words

    def numbered() -> Iterator[tuple[Ints, RaggedArray]]:
        for ids, lists in map_notes(split, path, "words"):
            spellings = lists.values.dictionary.to_numpy(zero_copy_only=False)
            own = np.fromiter(map(numbers.__getitem__, spellings), np.int32, len(spellings))
            yield ids, RaggedArray.like(lists, own[lists.values.indices.to_numpy()])

    NoteLists(folder, np.int32).write(numbered())
    write_table(pa.table({"spelling": pa.array(list(numbers), pa.string())}), folder / "spellings.parquet")
