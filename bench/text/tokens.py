"""Words and marks as arrays. Whatever depends on spelling alone is worked out once for each distinct spelling."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.utils.arrays import offsets_of

from .arrays import Bools, Bytes, Hashes, Ints, Texts, any_between, bools, concept_ids
from .characters import BLANK, MARK, WORD, Characters, among, is_digit, read_characters

END = 1


@dataclass(frozen=True)
class Lines:
    """One element for each line, in bytes; `token` is the first token at or after its start."""

    start: Ints
    end: Ints
    token: Ints
    empty: Bools

    def of(self, at: Ints) -> Ints:
        """The line of each byte."""
        return np.searchsorted(self.start, at, "right") - 1


@dataclass(frozen=True)
class TokenisedNotes:
    """Each note ends with an empty token, so a look at the token before or after any real one is safe."""

    characters: Characters
    start: Ints
    end: Ints
    first: Ints
    """The first token of each note, and the number of tokens."""
    mark: Bytes
    """The byte of a punctuation mark, `END` after a note, and 0 for a word."""
    spelling: Ints
    spellings: pa.Array
    folded: pa.Array
    """Each spelling in lower case, without accents, apostrophes or a possessive ending."""

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def spelling_hashes(self) -> Hashes:
        return concept_ids(self.folded)

    @cached_property
    def hashes(self) -> Hashes:
        return self.spelling_hashes[self.spelling]

    @cached_property
    def word(self) -> Bools:
        return np.asarray(self.mark == 0)

    @cached_property
    def upper(self) -> Bools:
        """Words with a capital and no small letter."""
        return bools(pc.utf8_is_upper(self.spellings))[self.spelling]

    @cached_property
    def capital(self) -> Bools:
        """Words that start with a capital."""
        return bools(pc.utf8_is_upper(pc.utf8_slice_codeunits(self.spellings, 0, 1)))[self.spelling]

    @cached_property
    def title(self) -> Bools:
        return self.capital & ~self.upper

    @cached_property
    def _controls(self) -> Ints:
        return np.flatnonzero(self.characters.data <= ord("\r"))

    @cached_property
    def tabs(self) -> Ints:
        """In bytes."""
        return np.compress(self.characters.data[self._controls] == ord("\t"), self._controls)

    @cached_property
    def lines(self) -> Lines:
        data, controls = self.characters.data, self._controls
        byte, after = data[controls], data.take(controls + 1, mode="clip")
        end = controls[(byte != ord("\t")) & ~((byte == ord("\r")) & (after == ord("\n")))]
        start = np.append(0, end + 1)[:-1]
        token = np.searchsorted(self.start, start)
        empty = (self.start[token] >= end) & ~any_between(self.characters.hidden, start, end)
        return Lines(start, end, token, empty)

    @cached_property
    def starts_line(self) -> Bools:
        return self.mask(self.lines.token)

    @cached_property
    def starts_paragraph(self) -> Bools:
        """The first token of a note or after an empty line, and the empty token that ends a note."""
        return self.mask(self.lines.token[self.lines.empty], self.first[:-1], self.first[1:] - 1)

    def mask(self, *positions: Ints) -> Bools:
        chosen = np.zeros(len(self), bool)
        for some in positions:
            chosen[some] = True
        return chosen

    def is_mark(self, marks: str) -> Bools:
        return self.mask(self.at_marks(marks))

    def at_marks(self, marks: str) -> Ints:
        """The tokens that are one of these marks."""
        at, mark = self._marks
        return at[among(mark, marks)]

    @cached_property
    def _marks(self) -> tuple[Ints, Bytes]:
        at = np.flatnonzero(~self.word)
        return at, self.mark[at]

    def starts_with_digit(self, at: Ints) -> Bools:
        return is_digit(self.characters.data[self.start[at]])

    def touches_next(self, at: Ints) -> Bools:
        return np.asarray((self.end[at] == self.start[at + 1]) & self.word[at + 1])

    def rows(self, at: Ints) -> Ints:
        return np.searchsorted(self.first, at, "right") - 1

    def note_end(self, at: Ints) -> Ints:
        """The empty token that ends the note of each token."""
        return self.first[self.rows(at) + 1] - 1


def _fold(spellings: pa.Array) -> pa.Array:
    folded = pc.ascii_lower(spellings)
    odd = pc.or_(pc.invert(pc.string_is_ascii(folded)), pc.match_substring(folded, "'"))
    odd = pc.and_(odd, pc.not_equal(folded, "'"))
    plain = pc.utf8_lower(pc.utf8_normalize(folded.filter(odd), "NFKD"))
    return pc.replace_with_mask(folded, odd, pc.replace_substring_regex(plain, r"'+s$|['\p{Mn}\x{ad}]", ""))


def tokenise(texts: Texts) -> TokenisedNotes:
    characters = read_characters(texts)
    data, kind, closers = characters.data, characters.kind, characters.offsets[1:] - 1
    kind[closers] = MARK
    solid, inner = kind != BLANK, np.zeros(len(kind) + 1, bool)
    inner[1:-1] = (kind[1:] == WORD) & (kind[:-1] == WORD)
    start, end = np.flatnonzero(solid & ~inner[:-1]), np.flatnonzero(solid & ~inner[1:]) + 1
    first = np.searchsorted(start, characters.offsets)
    mark = data[start] * (kind[start] == MARK)
    mark[first[1:] - 1] = END
    buffers = [None, pa.py_buffer(offsets_of(end - start)), pa.py_buffer(np.compress(solid, data))]
    encoded = pa.Array.from_buffers(pa.large_string(), len(start), buffers).dictionary_encode()
    spelling = encoded.indices.to_numpy().astype(np.int64)
    return TokenisedNotes(characters, start, end, first, mark, spelling, encoded.dictionary, _fold(encoded.dictionary))
