"""A step's words, marks, word pairs and runs of characters, as counts. No step is cut short.

On disk a step is only its list of spellings, which all folds share. Pairs and runs are counted as they are needed.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from bench.core.cohort import Cohort
from bench.core.features import Featuriser
from bench.core.inputs import Texts
from bench.learn.features.character_runs import run_name, runs_of_spellings
from bench.learn.features.fit_vocabulary import TrainingNotes
from bench.learn.features.matrices import named_rows, positions, row_numbers, values_at
from bench.learn.features.note_words import NoteWords, WordConfig
from bench.learn.features.notes import step_notes, steps_key
from bench.learn.features.ragged import RaggedArray, write_ragged
from bench.learn.features.reuse import share_files
from bench.learn.features.vocabulary import (
    empty_vocabulary_remarks,
    known,
    read_vocabulary,
    term_ids,
    vocabulary_array,
    write_vocabulary,
)
from bench.text.arrays import strings, unpack
from bench.utils.arrays import Ints
from bench.utils.serialise import digest

WORDS_AND_MARKS = WordConfig(masked=True, marks=True)
MAX_WORDS, MAX_PAIRS, MAX_RUNS = 50_000, 50_000, 30_000
SAMPLED_WORDS = 30_000_000
"""The vocabulary comes from people at random until their notes hold this many words."""
UNKNOWN, MARK = -1, -2
"""In place of a word's id. A pair reaches across a mark, but not across an unknown word."""


def _pair_ids(spellings: pa.Array, ids: NDArray[np.int32]) -> NDArray[np.int32]:
    """What each spelling is to a pair: its id as a word, `UNKNOWN` or `MARK`."""
    marks = pc.match_substring_regex(spellings, r"^[^\pL\pN]$").to_numpy(zero_copy_only=False)
    return np.where(marks, MARK, ids).astype(np.int32)


def _pairs(words: RaggedArray) -> RaggedArray:
    """For lists of word ids without marks, the key of the pair that each word begins, or -1."""
    first, second = words.values.astype(np.int64), np.roll(words.values, -1)
    second[words.offsets[1:][words.lengths > 0] - 1] = UNKNOWN
    return RaggedArray(np.where((first >= 0) & (second >= 0), first * MAX_WORDS + second, -1), words.offsets)


def _commonest(people: NDArray[np.integer], min_people: int, limit: int) -> Ints:
    """The positions, in order, of the largest counts of people. A tie goes to the earlier."""
    best = np.argsort(-people, kind="stable")[:limit]
    return np.asarray(np.sort(best[people[best] >= min_people]))


@dataclass(frozen=True)
class StepNgrams:
    """See `bench.core.inputs.Ngrams`. The terms are words and marks, then pairs, then runs of characters."""

    steps: RaggedArray
    """Each step's spellings in reading order."""
    spellings: Texts
    pieces: sparse.csr_array
    """[spellings, terms]: a spelling as a word, and its runs of characters."""
    pair_ids: NDArray[np.int32]
    pairs: Ints
    """The sorted keys of the pairs."""
    sizes: tuple[int, int, int]

    def _pair_terms(self, lists: RaggedArray) -> tuple[RaggedArray, Ints]:
        """The lists without their marks, and the term of the pair that each of their words begins, or -1."""
        words = lists.keep(self.pair_ids[lists.values] != MARK)
        found = positions(_pairs(RaggedArray(self.pair_ids[words.values], words.offsets)).values, self.pairs)
        return words, np.where(found < 0, -1, self.sizes[0] + found)

    def counts(self, steps: Ints) -> sparse.csr_array:
        lists = self.steps.take(steps)
        words, pairs = self._pair_terms(lists)
        pair_counts = known(RaggedArray(pairs, words.offsets)).counts(sum(self.sizes))
        return (lists.counts(len(self.pair_ids)) @ self.pieces).sorted_indices() + pair_counts

    def word_weights(self, steps: Ints, weights: sparse.csr_array) -> list[dict[str, float]]:
        lists, width = self.steps.take(steps), len(self.pair_ids)
        totals = lists.counts(width).astype(np.float64)
        pieces = RaggedArray(self.pieces.indices, self.pieces.indptr).take(totals.indices)
        rows = row_numbers(totals)[pieces.owners]
        totals.data *= np.bincount(pieces.owners, values_at(weights, rows, pieces.values), totals.nnz)
        words, pairs = self._pair_terms(lists)
        halves = np.zeros(len(pairs))
        halves[pairs >= 0] = values_at(weights, words.owners[pairs >= 0], pairs[pairs >= 0]) / 2
        return named_rows(totals + words.counts(width, halves + np.roll(halves, 1)), self.spellings)


class NgramFeaturiser(Featuriser):
    """Makes the input `ngrams`. Its vocabulary comes from validation notes too, as its models learn from those."""

    def _people(self, cohort: Cohort, words: NoteWords) -> RaggedArray:
        """The spellings in each person's notes."""
        notes = TrainingNotes.of(cohort, splits=("train", "valid")).by_patient()
        notes = notes.take(np.random.default_rng(0).permutation(np.flatnonzero(notes.lengths)))
        parts, total = [], 0
        for part in words.notes.joined(notes):
            parts.append(part)
            if (total := total + len(part.values)) >= SAMPLED_WORDS:
                break
        values, lengths = zip(*((part.values, part.lengths) for part in parts), strict=True)
        return RaggedArray.of(np.concatenate(values), np.concatenate(lengths))

    def learn(self, cohort: Cohort, folder: Path) -> None:
        words, least = NoteWords.of(cohort, WORDS_AND_MARKS, self.cache), self.options.min_people
        people, runs = self._people(cohort, words), runs_of_spellings(words, self.cache)
        has = people.counts(len(runs))

        # Ties between equally common terms go by their spelling, so that the order of the notes changes nothing.
        order = pc.sort_indices(words.spellings).to_numpy()
        counts = has.count_nonzero(axis=0) * (runs.lengths > 0)
        vocabulary = words.spellings.take(order[_commonest(counts[order], least, MAX_WORDS)])
        write_vocabulary(folder, vocabulary.to_pylist())

        keys, numbers = np.unique(runs.values, return_inverse=True)
        counts = (has @ RaggedArray(numbers, runs.offsets).counts(len(keys))).count_nonzero(axis=0)
        np.save(folder / "runs.npy", keys[_commonest(counts, least, MAX_RUNS)])

        ids = _pair_ids(words.spellings, term_ids(words.spellings, vocabulary))[people.values]
        pairs = known(_pairs(RaggedArray(ids, people.offsets).keep(ids != MARK)))
        owned = np.sort(pairs.values * len(people) + pairs.owners)
        keys, counts = np.unique(owned[np.diff(owned, prepend=-1) != 0] // len(people), return_counts=True)
        np.save(folder / "pairs.npy", keys[_commonest(counts, least, MAX_PAIRS)])

    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        words, vocabulary = NoteWords.of(cohort, WORDS_AND_MARKS, self.cache), vocabulary_array(learned)

        def write_steps(files: Path) -> None:
            write_ragged(files, words.notes.joined(step_notes(cohort)))
            data, offsets = unpack(strings(words.spellings))
            np.savez(files / "spellings.npz", data=data, offsets=offsets)

        share_files(self.cache, "step-spellings", digest(words.key, steps_key(cohort, self.cache)), write_steps, folder)
        pairs, known_runs = (np.load(learned / f"{name}.npy") for name in ("pairs", "runs"))
        ids, runs = term_ids(words.spellings, vocabulary), runs_of_spellings(words, self.cache)
        blocks = [
            known(RaggedArray(ids, np.arange(len(ids) + 1))).counts(len(vocabulary) + len(pairs)),
            known(RaggedArray(positions(runs.values, known_runs), runs.offsets)).counts(len(known_runs)),
        ]
        pieces, sizes = sparse.hstack(blocks, "csr"), [len(vocabulary), len(pairs), len(known_runs)]
        pair_ids = _pair_ids(words.spellings, ids)
        np.savez(folder / "words.npz", pair_ids=pair_ids, sizes=sizes)
        sparse.save_npz(folder / "pieces.npz", pieces, compressed=False)
        return empty_vocabulary_remarks(learned, "words")

    def open(self, learned: Path, applied: Path) -> StepNgrams:
        steps, pieces = RaggedArray.open(applied, np.int32), sparse.load_npz(applied / "pieces.npz")
        with np.load(applied / "words.npz") as words, np.load(applied / "spellings.npz") as spellings:
            sizes, pairs = tuple(words["sizes"].tolist()), np.load(learned / "pairs.npy")
            return StepNgrams(steps, Texts(**spellings), pieces, words["pair_ids"], pairs, sizes)

    def terms(self, learned: Path) -> tuple[str, ...]:
        words = read_vocabulary(learned)
        pairs = (divmod(key, MAX_WORDS) for key in np.load(learned / "pairs.npy").tolist())
        runs = map(run_name, np.load(learned / "runs.npy").tolist())
        return (*words, *(f"{words[first]} {words[second]}" for first, second in pairs), *runs)
