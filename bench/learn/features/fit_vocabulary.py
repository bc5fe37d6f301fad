"""Learns a vocabulary: the commonest terms that enough training people share."""

from __future__ import annotations

import glob
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bench.core.cohort import Cohort
from bench.learn.features.examples import patient_numbers
from bench.learn.features.identifiers import is_identifier
from bench.learn.features.note_words import NoteWords
from bench.learn.features.notes import scratch, step_notes
from bench.learn.features.ragged import RaggedArray
from bench.learn.features.reuse import array_key
from bench.learn.features.vocabulary import read_vocabulary, write_vocabulary
from bench.utils.arrays import Ints, covered
from bench.utils.cache import Cache
from bench.utils.database import connect
from bench.utils.serialise import digest

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyRelation

MAX_TERMS = 50_000
FEWEST_PEOPLE = 2
"""Whatever the floor, one person's terms stay out: most are misspellings, and each would cost a network a vector."""


@dataclass(frozen=True)
class TrainingNotes:
    """The notes that training examples read, in order of id, and the person of each."""

    ids: Ints
    patients: Ints

    @staticmethod
    def of(cohort: Cohort, positive_only: bool = False, splits: tuple[str, ...] = ("train",)) -> TrainingNotes:
        rows = np.concatenate([cohort.rows(split) for split in splits])
        if positive_only:
            weights = cohort.label_weights()
            positive = cohort.labels() if weights is None else cohort.labels() * weights
            rows = rows[positive[rows].any(1)]
        start, stop = cohort.step_ranges(rows)
        steps, timeline = covered(start, stop), cohort.steps["timeline"].to_numpy()
        owner = np.zeros(timeline.max(initial=0) + 1, np.int64)
        owner[timeline[start]] = patient_numbers(cohort)[rows]
        notes = step_notes(cohort).take(steps)
        ids, first = np.unique(notes.values, return_index=True)
        return TrainingNotes(ids, owner[timeline[steps]][notes.owners[first]])

    def by_patient(self) -> RaggedArray:
        """The ids of each person's notes."""
        order = np.argsort(self.patients, kind="stable")
        return RaggedArray.of(self.ids[order], np.bincount(self.patients))

    def shared_terms(
        self, notes: Iterable[tuple[Ints, pa.Array]], kind: pa.DataType, cache: Cache, folder: Path, min_people: int
    ) -> pa.Array:
        """The commonest terms that enough people share. They are counted on disk, since they may not fit in memory."""
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

        schema = pa.schema({"term": kind, "patient": pa.int64()})
        with scratch(folder) as spool, connect(cache) as database:
            with (spool / "pairs").open("wb") as file, ParquetWriter(file, schema, write_statistics=False) as writer:
                for ids, terms in notes:
                    patients = self.patients[np.searchsorted(self.ids, ids)]
                    each = np.repeat(patients, terms.value_lengths().fill_null(0).to_numpy())
                    writer.write_table(pa.table([terms.flatten().cast(kind), each], schema=schema))
            pairs = database.read_parquet(glob.escape(str(spool / "pairs"))).filter("term IS NOT NULL").distinct()
            rows = _commonest(pairs.aggregate("term, count(*) AS patients"), min_people).limit(MAX_TERMS).fetchall()
            return pa.array([term for term, _ in rows], kind)


def shared_numbered(terms: pa.Array, people: Iterable[RaggedArray], cache: Cache, min_people: int) -> list[str]:
    """The terms that enough people share and that look like no identifier, the commonest first.

    `people` has, for each training person, the positions in `terms` of what their notes hold.
    """
    import pyarrow as pa

    counts = np.zeros(len(terms), np.int32)
    for some in people:
        for own in np.split(some.values.astype(np.intp), some.offsets[1:-1]):
            counts[own] += 1  # once, however often a position is repeated
    with connect(cache) as database:
        shared = _commonest(database.from_arrow(pa.table({"term": terms, "patients": counts})), min_people).fetchall()
    return [term for term, _ in shared if not is_identifier(term)]


def shared_words(cohort: Cohort, words: NoteWords, cache: Cache, min_people: int) -> list[str]:
    """`shared_numbered` of the training notes' words. Several inputs need it, so the cache keeps it."""
    training = TrainingNotes.of(cohort)

    def count(folder: Path) -> None:
        write_vocabulary(
            folder, shared_numbered(words.spellings, words.notes.joined(training.by_patient()), cache, min_people)
        )

    key = digest(words.key, array_key(training.ids, training.patients), min_people)
    return list(read_vocabulary(cache.build("shared-words", key, count)))


def capped(terms: list[str]) -> list[str]:
    """As many of the first terms as a vocabulary may hold."""
    return terms[:MAX_TERMS]


def _commonest(counts: DuckDBPyRelation, min_people: int) -> DuckDBPyRelation:
    return counts.filter(f"patients >= {max(min_people, FEWEST_PEOPLE)}").order("patients DESC, term")
