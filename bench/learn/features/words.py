"""A step's words in reading order."""

from pathlib import Path

from bench.core.cohort import Cohort
from bench.core.features import FeatureOptions
from bench.learn.features.fit_vocabulary import capped, shared_words
from bench.learn.features.note_words import NoteWords, WordConfig
from bench.learn.features.notes import Truncation, step_notes
from bench.learn.features.ragged import RaggedArray, write_ragged
from bench.learn.features.vocabulary import (
    TermFeaturiser,
    empty_vocabulary_remarks,
    known,
    term_ids,
    vocabulary_array,
    write_vocabulary,
)


def token_limit(cohort: Cohort, options: FeatureOptions) -> int:
    return min(options.max_tokens, cohort.traits.max_tokens or options.max_tokens)


class WordFeaturiser(TermFeaturiser):
    def learn(self, cohort: Cohort, folder: Path) -> None:
        config = WordConfig(cohort.traits.letters_only, masked=True, limit=token_limit(cohort, self.options))
        config.save(folder)
        write_vocabulary(
            folder,
            capped(shared_words(cohort, NoteWords.of(cohort, config, self.cache), self.cache, self.options.min_people)),
        )

    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        config = WordConfig.load(learned)
        words, cut = NoteWords.of(cohort, config, self.cache), Truncation(config.limit)
        ids = term_ids(words.spellings, vocabulary_array(learned))
        steps = words.notes.joined(step_notes(cohort))
        write_ragged(folder, (cut(known(RaggedArray(ids.take(some.values), some.offsets))) for some in steps))
        return cut.remarks(cut.limit, "words") + empty_vocabulary_remarks(learned, "words")
