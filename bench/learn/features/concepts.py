"""What the text pipeline found in a step: its distinct kept observations, or every mention with its context."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bench.core.cohort import Cohort
from bench.core.inputs import Mentions
from bench.learn.features.fit_vocabulary import TrainingNotes, shared_words
from bench.learn.features.note_words import ALL_WORDS, NoteWords
from bench.learn.features.notes import Truncation, by_step, chosen, notes_file, step_notes
from bench.learn.features.ragged import RaggedArray, write_ragged
from bench.learn.features.vocabulary import (
    TermFeaturiser,
    empty_vocabulary_remarks,
    known_terms,
    read_vocabulary,
    term_ids,
    vocabulary_array,
    write_vocabulary,
)
from bench.text.readings import READINGS
from bench.utils.arrays import Ints
from bench.utils.serialise import read_json, to_json

if TYPE_CHECKING:
    import pyarrow as pa

    from bench.text import Annotations

MENTION = np.dtype([("id", np.int32), ("number", np.float32), ("flags", np.uint8)])


class _ConceptFeaturiser(TermFeaturiser):
    def annotations(self, cohort: Cohort) -> Annotations:
        from bench.text import annotate

        return annotate(notes_file(cohort), self.options.terminology, self.cache)

    def shared_concepts(
        self, cohort: Cohort, training: TrainingNotes, notes: Iterator[tuple[Ints, pa.Array]], folder: Path
    ) -> list[str]:
        """Without a terminology, concepts are words and pairs of words, which must be no part of an identifier."""
        import pyarrow as pa

        names = self.annotations(cohort).names(
            training.shared_terms(notes, pa.uint64(), self.cache, folder, self.options.min_people).to_numpy()
        )
        if self.options.terminology:
            return names
        allowed = set(
            shared_words(cohort, NoteWords.of(cohort, ALL_WORDS, self.cache), self.cache, self.options.min_people)
        )
        return [name for name in names if allowed.issuperset(name.split(" "))]

    @staticmethod
    def hashed_vocabulary(learned: Path) -> pa.Array:
        import pyarrow as pa

        from bench.text import concept_ids

        return pa.array(concept_ids(list(read_vocabulary(learned))), pa.uint64())


class ObservationFeaturiser(_ConceptFeaturiser):
    reading = "kept"

    def _observed(self, cohort: Cohort, wanted: Ints) -> Iterator[tuple[Ints, pa.Array]]:
        """Each note's kept concepts or, for a source without text, the names that it gives."""
        import pyarrow as pa

        if cohort.notes is None:
            given = pa.table({"note_id": np.arange(len(cohort.steps)), "names": cohort.steps["observations"]})
            for batch in chosen(given.to_batches(), wanted):
                yield batch["note_id"].to_numpy(), batch["names"]
            return

        for batch in chosen(self.annotations(cohort).batches(), wanted):
            concepts = RaggedArray.like(batch["concept"], batch["concept"].flatten().to_numpy())
            kept = concepts.keep(READINGS[self.reading](batch["flags"].flatten().to_numpy()))
            yield batch["note_id"].to_numpy(), pa.LargeListArray.from_arrays(kept.offsets, kept.values)

    def learn(self, cohort: Cohort, folder: Path) -> None:
        import pyarrow as pa

        training = TrainingNotes.of(cohort, cohort.traits.positive_vocabulary)
        notes = self._observed(cohort, training.ids)
        if cohort.notes is None:
            write_vocabulary(
                folder,
                training.shared_terms(notes, pa.string(), self.cache, folder, self.options.min_people).to_pylist(),
            )
        else:
            write_vocabulary(folder, self.shared_concepts(cohort, training, notes, folder))
        (folder / "reading.json").write_text(to_json({"limit": cohort.traits.max_observations}))

    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        vocabulary = vocabulary_array(learned) if cohort.notes is None else self.hashed_vocabulary(learned)
        steps, cut = step_notes(cohort), Truncation(read_json(learned / "reading.json")["limit"] or len(vocabulary))
        notes = ((ids, known_terms(terms, vocabulary)) for ids, terms in self._observed(cohort, steps.values))
        write_ragged(folder, (cut(part.distinct()) for part in by_step(steps, notes, np.int32, folder)))
        return cut.remarks(cut.limit, "observations") + empty_vocabulary_remarks(learned, "observations")


class UnnegatedFeaturiser(ObservationFeaturiser):
    """Also what is past, uncertain, hypothetical, another person's, or in a section such as the history."""

    reading = "unnegated"


def _known_mentions(batch: pa.RecordBatch, vocabulary: pa.Array) -> RaggedArray:
    ids = term_ids(batch["concept"].flatten(), vocabulary)
    mentions = np.empty(len(ids), MENTION)
    mentions["id"] = ids
    for name in ("number", "flags"):
        mentions[name] = batch[name].flatten().to_numpy()
    return RaggedArray.like(batch["concept"], mentions).keep(ids >= 0)


class MentionFeaturiser(_ConceptFeaturiser):
    def learn(self, cohort: Cohort, folder: Path) -> None:
        training = TrainingNotes.of(cohort)
        batches = chosen(self.annotations(cohort).batches(), training.ids)
        notes = ((batch["note_id"].to_numpy(), batch["concept"]) for batch in batches)
        write_vocabulary(folder, self.shared_concepts(cohort, training, notes, folder))

    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        steps, vocabulary = step_notes(cohort), self.hashed_vocabulary(learned)
        batches = chosen(self.annotations(cohort).batches(), steps.values)
        notes = ((batch["note_id"].to_numpy(), _known_mentions(batch, vocabulary)) for batch in batches)
        write_ragged(folder, by_step(steps, notes, MENTION, folder))
        return empty_vocabulary_remarks(learned, "mentions")

    def open(self, learned: Path, applied: Path) -> Mentions:
        lists = RaggedArray.open(applied, MENTION)
        values = lists.values
        return Mentions(values["id"], lists.offsets, read_vocabulary(learned), values["flags"], values["number"])
