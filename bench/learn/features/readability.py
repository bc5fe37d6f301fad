"""Tells whether a model can read new notes, by comparing their words with those of its training notes.

An encoder gives a vector for any text, and a linear model gives its base rate for a note of unknown words. So the test
does not ask the model. Every share here is of bytes, since languages have their short words in common.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.cohort import Cohort
from bench.core.privacy import MIN_PATIENTS
from bench.learn.features.fit_vocabulary import capped, shared_words
from bench.learn.features.note_words import ALL_WORDS, NoteWords
from bench.learn.features.notes import step_notes
from bench.learn.features.vocabulary import term_ids
from bench.utils.arrays import Ints, covered, offsets_of
from bench.utils.cache import Cache
from bench.utils.serialise import read_json, to_json

if TYPE_CHECKING:
    import pyarrow as pa

type Shares = NDArray[np.float64]

FILE = "text-profile.json"
EMPTY, UNKNOWN = "the text is empty", "almost none of the words are known to the model"
LEAST_SHARE = 0.4
"""Text is unreadable when its share falls below this part of the training notes' typical one."""
ALWAYS_ENOUGH = (200, 2000), (0.2, 0.3)
"""Sizes of vocabulary, and the share of known words that is enough with each. A large one has more foreign words."""
HIGHEST_TYPICAL = 0.75
"""No more than this share of known words is expected, however alike the training notes were."""
SURPRISE = 9.0
"""A low share counts only if chance gives it with a probability below exp(-9). That takes at least 7 words."""
MANY_WORDS = 20
"""With so many words and none known, a text is unreadable however small the vocabulary is."""
SHORT, LONG = 2, 24
"""A lone letter is no evidence, nor is a known word of `SHORT` bytes, such as `de`. No token counts beyond `LONG`."""
SAMPLED_STEPS = 5000


class WordTotals(NamedTuple):
    """Totals for each step or example. `judged` words are word-like, and long enough to be evidence."""

    tokens: Ints
    token_bytes: Ints
    """The size of all tokens except small numbers."""
    wordlike_bytes: Ints
    judged: Ints
    judged_bytes: Ints
    known_bytes: Ints

    def wordlike_share(self) -> Shares:
        return self.wordlike_bytes / np.maximum(self.token_bytes, 1)

    def known_share(self) -> Shares:
        """NaN where no word is judged."""
        return np.asarray(self.known_bytes / np.where(self.judged_bytes > 0, self.judged_bytes, np.nan))


@dataclass(frozen=True)
class Readability:
    """How well a model can read each example of a cohort."""

    reasons: NDArray[np.str_]
    """`EMPTY`, `UNKNOWN`, or an empty string if it is readable."""
    length: Ints
    """The words and numbers in its last step, to compare with `TextProfile.length`."""
    known_share: Shares
    """The known share of its last step, to compare with `TextProfile.known_share`. NaN if no word is judged."""


@dataclass(frozen=True)
class TextProfile:
    """What the training notes were like. It may be exported: its words are shared by 11 people, and no identifier."""

    words: tuple[str, ...]
    known_share: float
    """The share of a training step that is among `words`. Like the two below, it is a median over steps."""
    wordlike_share: float
    """The share that looks like words, and not like encoded data or another script."""
    length: int | None
    """The number of words and numbers. None if it is not known, and then the two shares are only estimates."""

    @staticmethod
    def learn(cohort: Cohort, cache: Cache) -> TextProfile:
        """The profile of the notes that the training examples read."""
        train = cohort.rows("train")
        if cohort.notes is None or len(cohort.people().take(train).unique()) < MIN_PATIENTS:
            return TextProfile.from_vocabulary(())
        words = tuple(capped(shared_words(cohort, NoteWords.of(cohort, ALL_WORDS, cache), cache, MIN_PATIENTS)))
        steps = covered(*cohort.step_ranges(train))
        counts = TextProfile(words, 0, 0, None)._count(cohort, steps[:: -(-len(steps) // SAMPLED_STEPS)], cache)
        written, judged = counts.tokens > 0, counts.judged > 0
        shares = _median(counts.known_share()[judged]), _median(counts.wordlike_share()[written])
        return TextProfile(words, *shares, round(_median(counts.tokens[written])))

    @staticmethod
    def from_vocabulary(terms: Iterable[str]) -> TextProfile:
        """For a model that was stored without a profile, from the words, phrases or encoder tokens that it knows.

        The share of text that a vocabulary covers grows with the logarithm of its size. The estimate is a low one.
        """
        pieces = {piece.lstrip("\u0120\u2581").lower() for term in terms for piece in term.split(" ")}
        words = tuple(sorted(piece for piece in pieces if piece.isalnum() and len(piece) > 1))
        known_share = float(np.clip(0.07 * np.log2(max(len(words), 1)) - 0.2, 0, 0.75))
        latin = 2 * sum(map(str.isascii, words)) >= len(words)
        return TextProfile(words, round(known_share, 2), float(latin), None)

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(to_json(self))

    @staticmethod
    def load(folder: Path) -> TextProfile:
        stored = read_json(folder / FILE)
        return TextProfile(**stored | {"words": tuple(stored["words"])})

    def check(self, cohort: Cohort, cache: Cache, history: bool) -> Readability:
        """Judge each example by its last step or, for a model that reads `history`, by all its steps.

        With history, an example is readable if its steps are together, or if one of at least `MANY_WORDS` is.
        """
        start, stop = cohort.step_ranges()
        each = self._count(cohort, np.arange(len(cohort.steps)), cache)

        def summed(values: Ints) -> Ints:
            totals = offsets_of(values)
            return np.asarray(totals[stop] - totals[start if history else stop - 1])

        together, clear = WordTotals(*map(summed, each)), (each.judged >= MANY_WORDS) & ~self._unknown(each)
        unknown = self._unknown(together) & (summed(clear.astype(np.int64)) == 0)
        reasons = np.where(together.tokens == 0, EMPTY, np.where(unknown, UNKNOWN, ""))
        return Readability(reasons, each.tokens[stop - 1], each.known_share()[stop - 1])

    def _unknown(self, counts: WordTotals) -> NDArray[np.bool_]:
        expected, found = min(self.known_share, HIGHEST_TYPICAL), counts.known_share()
        with np.errstate(divide="ignore", invalid="ignore"):  # Chernoff's bound, in which 0 log 0 is 0
            divergence = np.nansum([q * np.log(q / p) for q, p in ((found, expected), (1 - found, 1 - expected))], 0)
        least = min(LEAST_SHARE * self.known_share, np.interp(len(self.words), *ALWAYS_ENOUGH))
        few_known = (found < least) & (divergence >= SURPRISE / np.maximum(counts.judged, 1))
        none_known = (found == 0) & (counts.judged >= MANY_WORDS) & bool(self.words)
        return np.asarray(few_known | none_known | (counts.wordlike_share() < LEAST_SHARE * self.wordlike_share))

    @cached_property
    def _wordlike(self) -> str:
        """A pattern for a word: letters that the known words use, or a short mix with digits such as `hba1c`."""
        letters = "a-z" + "".join({letter for letter in set("".join(self.words)) if letter.isalpha()})
        return f"^(?:[{letters}]{{1,{LONG}}}|[{letters}0-9.,]{{1,7}})$"

    def _count(self, cohort: Cohort, steps: Ints, cache: Cache) -> WordTotals:
        """Without text, each observation counts as a word that cannot be judged."""
        if cohort.notes is None:
            observations = cohort.steps["observations"].combine_chunks().value_lengths().fill_null(0).to_numpy()
            return WordTotals(*np.outer([1, 1, 1, 0, 0, 0], observations[steps]))
        words = NoteWords.of(cohort, ALL_WORDS, cache)
        of_spelling = self._count_spellings(words.spellings)
        parts = words.notes.joined(step_notes(cohort).take(steps))
        return WordTotals(*np.hstack([[part.sums(column) for column in of_spelling] for part in parts]))

    def _count_spellings(self, spellings: pa.Array) -> WordTotals:
        import pyarrow as pa
        import pyarrow.compute as pc

        def matching(pattern: str) -> NDArray[np.bool_]:
            return np.asarray(pc.match_substring_regex(spellings, pattern).to_numpy(zero_copy_only=False))

        size = np.minimum(pc.binary_length(spellings).to_numpy(), LONG) * ~matching(r"^[\d.,]{1,7}$")
        known = term_ids(spellings, pa.array(self.words, pa.string())) >= 0
        wordlike = size * (known | matching(self._wordlike))
        judged = wordlike * (size > np.where(known, SHORT, 1))
        return WordTotals(np.ones_like(size), size, wordlike, np.sign(judged), judged, judged * known)


def _median(values: NDArray[np.float64] | Ints) -> float:
    return round(float(np.median(values)), 2) if len(values) else 0.0
