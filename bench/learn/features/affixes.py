"""The beginnings, endings and stems of a step's words.

Most names of diseases are too rare for a vocabulary, yet `-oma`, `hepat-` and `-nephr-` are shared by many patients.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bench.core.cohort import Cohort
from bench.core.examples import Ints, Terms
from bench.core.features import Featuriser
from bench.learn.features.lists import Lists, write_lists
from bench.learn.features.notes import by_step, step_notes
from bench.learn.features.vocabulary import TrainingNotes, known_terms, open_terms, read_vocabulary, write_vocabulary
from bench.learn.features.words import note_words

if TYPE_CHECKING:
    import pyarrow as pa

LETTERS = (3, 5, 7)
STEM = 5
"""Every run of this many letters counts too, wherever it lies: medical words are compounds."""
LONGEST = 40
"""Stems are taken from this many of a word's first letters. A longer string is no word."""


def affixes_of(word: str) -> list[str]:
    if not word.isalpha():
        return []
    ends = [affix for size in LETTERS if size <= len(word) for affix in (f"{word[:size]}-", f"-{word[-size:]}")]
    return ends + [f"-{word[start : start + STEM]}-" for start in range(min(len(word), LONGEST) - STEM + 1)]


def _note_affixes(cohort: Cohort, wanted: Ints) -> Iterator[tuple[Ints, Lists, pa.Array]]:
    """For some notes at a time: their ids, each one's distinct words as numbers, and each number's affixes."""
    import pyarrow as pa

    for ids, words in note_words(cohort, wanted, letters_only=False):
        spellings = words.flatten().dictionary_encode()
        affixes = pa.array([affixes_of(word) for word in spellings.dictionary.to_pylist()], pa.list_(pa.string()))
        yield ids, Lists.like(words, spellings.indices.to_numpy()).distinct(), affixes


def _joined(notes: Lists, affixes: Lists) -> Lists:
    """For each note, the affixes of all its words."""
    each = affixes.take(notes.values)
    return Lists(each.values, each.offsets[notes.offsets])


class AffixFeaturiser(Featuriser):
    def learn(self, cohort: Cohort, folder: Path) -> None:
        import pyarrow as pa

        training = TrainingNotes.of(cohort)

        def notes() -> Iterator[tuple[Ints, pa.Array]]:
            for ids, words, affixes in _note_affixes(cohort, training.ids):
                names = affixes.flatten()
                found = _joined(words, Lists.like(affixes, np.arange(len(names))))
                yield ids, pa.LargeListArray.from_arrays(found.offsets, names.take(found.values))

        write_vocabulary(folder, training.shared_terms(notes(), pa.string(), self.cache, folder).to_pylist())

    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        import pyarrow as pa

        steps, vocabulary = step_notes(cohort), pa.array(read_vocabulary(learned), pa.string())
        found = _note_affixes(cohort, steps.values)
        notes = ((ids, _joined(words, known_terms(affixes, vocabulary))) for ids, words, affixes in found)
        write_lists(folder, (part.distinct() for part in by_step(steps, notes, np.int32, folder)))
        return []

    def open(self, learned: Path, applied: Path) -> Terms:
        return open_terms(learned, applied)
