"""A step's words in reading order."""

from pathlib import Path

from bench.core.cohort import Cohort
from bench.core.examples import Terms
from bench.core.features import FeatureOptions, Featuriser
from bench.learn.features.fit_vocabulary import TrainingNotes, shared_numbered
from bench.learn.features.note_words import NoteWords
from bench.learn.features.notes import Truncation, step_notes
from bench.learn.features.ragged import RaggedArray, write_ragged
from bench.learn.features.vocabulary import (
    empty_vocabulary_remarks,
    known,
    open_terms,
    term_ids,
    vocabulary_array,
    write_vocabulary,
)
from bench.utils.cache import read_json, to_json


def token_limit(cohort: Cohort, options: FeatureOptions) -> int:
    return min(options.max_tokens, cohort.traits.max_tokens or options.max_tokens)


class WordFeaturiser(Featuriser):
    def learn(self, cohort: Cohort, folder: Path) -> None:
        words = NoteWords.of(cohort, cohort.traits.letters_only, self.cache)
        patients = words.notes.joined(TrainingNotes.of(cohort).by_patient())
        write_vocabulary(folder, shared_numbered(words.spellings, patients, self.cache))
        reading = {"letters_only": cohort.traits.letters_only, "limit": token_limit(cohort, self.options)}
        (folder / "reading.json").write_text(to_json(reading))

    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        reading = read_json(learned / "reading.json")
        words, cut = NoteWords.of(cohort, reading["letters_only"], self.cache), Truncation(reading["limit"])
        ids = term_ids(words.spellings, vocabulary_array(learned))
        steps = words.notes.joined(step_notes(cohort))
        write_ragged(folder, (cut(known(RaggedArray(ids.take(some.values), some.offsets))) for some in steps))
        return cut.remarks(cut.limit, "words") + empty_vocabulary_remarks(learned, "words")

    def open(self, learned: Path, applied: Path) -> Terms:
        return open_terms(learned, applied)
