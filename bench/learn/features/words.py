"""A step's words in reading order."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bench.core.cache import read_json, to_json
from bench.core.cohort import Cohort
from bench.core.examples import Ints, Terms
from bench.core.features import FeatureOptions, Featuriser
from bench.learn.features.lists import write_lists
from bench.learn.features.notes import Cut, by_step, note_texts, notes_file, step_notes
from bench.learn.features.vocabulary import (
    TrainingNotes,
    empty_vocabulary_remarks,
    known_terms,
    open_terms,
    read_vocabulary,
    write_vocabulary,
)

if TYPE_CHECKING:
    import pyarrow as pa


def token_limit(cohort: Cohort, options: FeatureOptions) -> int:
    return min(options.max_tokens, cohort.traits.max_tokens or options.max_tokens)


def note_words(cohort: Cohort, wanted: Ints, letters_only: bool) -> Iterator[tuple[Ints, pa.Array]]:
    from bench import text

    for ids, texts in note_texts(notes_file(cohort), wanted):
        yield ids, text.split_words(text.letters_only(texts) if letters_only else texts)


class WordFeaturiser(Featuriser):
    def learn(self, cohort: Cohort, folder: Path) -> None:
        import pyarrow as pa

        training = TrainingNotes.of(cohort)
        words = note_words(cohort, training.ids, cohort.traits.letters_only)
        write_vocabulary(folder, training.shared_terms(words, pa.string(), self.cache, folder).to_pylist())
        reading = {"letters_only": cohort.traits.letters_only, "limit": token_limit(cohort, self.options)}
        (folder / "reading.json").write_text(to_json(reading))

    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        import pyarrow as pa

        reading, vocabulary = read_json(learned / "reading.json"), pa.array(read_vocabulary(learned), pa.string())
        steps, cut = step_notes(cohort), Cut(reading["limit"])
        words = note_words(cohort, steps.values, reading["letters_only"])
        notes = ((ids, known_terms(lists, vocabulary)) for ids, lists in words)
        write_lists(folder, map(cut, by_step(steps, notes, np.int32, folder)))
        return cut.remarks(cut.limit, "words") + empty_vocabulary_remarks(learned, "words")

    def open(self, learned: Path, applied: Path) -> Terms:
        return open_terms(learned, applied)
