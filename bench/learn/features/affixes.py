"""The beginnings, endings and stems of a step's words.

Most names of diseases are too rare for a vocabulary, yet `-oma`, `hepat-` and `-nephr-` are shared by many patients.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from bench.core.cohort import Cohort
from bench.learn.features.fit_vocabulary import TrainingNotes, capped, shared_numbered
from bench.learn.features.note_words import ALL_WORDS, NoteWords, WordConfig
from bench.learn.features.notes import step_notes
from bench.learn.features.ragged import RaggedArray, write_ragged
from bench.learn.features.vocabulary import (
    TermFeaturiser,
    known_terms,
    vocabulary_array,
    write_vocabulary,
)
from bench.utils.cache import Cache

if TYPE_CHECKING:
    import pyarrow as pa

LETTERS = (3, 5, 7)
STEM = 5
"""Every run of this many letters counts too, wherever it lies: medical words are compounds."""
LONGEST = 40
"""Stems are taken from this many of a word's first letters. A longer string is no word."""
SPELLINGS_AT_ONCE = 1 << 15
FILE = "affixes.feather"


def affixes_of(word: str) -> list[str]:
    """A word that cannot be divided, such as `no`, `mi` or `b12`, stands for itself."""
    if not word.isalpha() or len(word) < LETTERS[0]:
        return [word]
    ends = [affix for size in LETTERS if size <= len(word) for affix in (f"{word[:size]}-", f"-{word[-size:]}")]
    return ends + [f"-{word[start : start + STEM]}-" for start in range(min(len(word), LONGEST) - STEM + 1)]


def _affixes(words: NoteWords, cache: Cache) -> pa.Array:
    """A list of affixes for each spelling. The cache keeps them for every fold."""
    import pyarrow as pa
    from pyarrow import feather

    def write(folder: Path) -> None:
        starts = range(0, len(words.spellings), SPELLINGS_AT_ONCE)
        parts = ([*map(affixes_of, words.spellings[at : at + SPELLINGS_AT_ONCE].to_pylist())] for at in starts)
        feather.write_feather(pa.table({"affixes": pa.chunked_array(parts, pa.list_(pa.string()))}), folder / FILE)

    return feather.read_table(cache.build("affixes", words.key, write) / FILE)["affixes"].combine_chunks()


def _of_words(words: RaggedArray, affixes: RaggedArray) -> RaggedArray:
    """For each list of words, the affixes of its distinct words."""
    words = words.distinct()
    each = affixes.take(words.values)
    return RaggedArray(each.values, each.offsets[words.offsets])


class AffixFeaturiser(TermFeaturiser):
    def learn(self, cohort: Cohort, folder: Path) -> None:
        ALL_WORDS.save(folder)
        words = NoteWords.of(cohort, ALL_WORDS, self.cache)
        spelled = _affixes(words, self.cache)
        names = spelled.flatten().dictionary_encode()
        affixes = RaggedArray.like(spelled, names.indices.to_numpy())
        patients = (_of_words(some, affixes) for some in words.notes.joined(TrainingNotes.of(cohort).by_patient()))
        write_vocabulary(
            folder, capped(shared_numbered(names.dictionary, patients, self.cache, self.options.min_people))
        )

    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        from bench.utils.threads import in_order

        words = NoteWords.of(cohort, WordConfig.load(learned), self.cache)
        affixes = known_terms(_affixes(words, self.cache), vocabulary_array(learned))
        steps = words.notes.joined(step_notes(cohort))
        write_ragged(folder, in_order(lambda some: _of_words(some, affixes).distinct(), steps, self.options.threads))
        return []
