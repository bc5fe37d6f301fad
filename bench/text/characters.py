"""A batch of notes as one run of bytes, each of them blank, part of a word, or a mark of its own."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.utils.arrays import ranges

from .arrays import Bools, Bytes, Ints, Spans, Texts, count_before, following, strings, unpack

DEIDENTIFIED = r"\[\*\*[^\[\]\x00]{0,200}\*\*\]"
"""MIMIC-III's mark. MIMIC-IV's is a run of underscores."""

BLANK, WORD, MARK = 0, 1, 2
_KINDS = bytes(
    WORD if byte > 127 or chr(byte).isalnum() else BLANK if byte <= 32 or byte in b"_\x7f" else MARK
    for byte in range(256)
)
_STAND_INS = {
    "'": "\u2018\u2019\u02bc\u00b4",
    '"': "\u201c\u201d\u00ab\u00bb",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2212",
    "*": "\u2022\u00b7\u25cf\u25aa\u25e6\u25a0\u2023\u2043\uf0b7\uf0a7",
    ".": "\u2026\u3002",
    "\n": "\u0085\u2028\u2029",
}


@dataclass(frozen=True)
class Characters:
    """Each note is followed by a zero byte. Every byte stays in its place, so positions are those of the original."""

    data: Bytes
    kind: Bytes
    offsets: Ints
    """Where each note starts, and where the last ends."""
    continuations: Ints
    """The bytes that do not start a character."""
    hidden: Ints
    """The bytes of de-identification marks."""
    symbols: Spans
    """The bytes of each mark or space outside ASCII, with its code point as the entry."""

    def count(self, positions: Ints) -> Ints:
        """The number of characters before each byte."""
        return positions - np.searchsorted(self.continuations, positions)

    def within_note(self, positions: Ints, rows: Ints) -> Ints:
        """The number of characters between the start of its note and each of these sorted bytes."""
        return positions - count_before(self.continuations, positions) - self.count(self.offsets).take(rows)


def is_digit(data: Bytes) -> Bools:
    return (data >= ord("0")) & (data <= ord("9"))


def among(data: Bytes, marks: str) -> Bools:
    return np.asarray(np.logical_or.reduce([data == byte for byte in marks.encode()]))


@cache
def _stand_in(code: int) -> int:
    """The ASCII byte that plays the part of a character, or 0 for one that belongs in a word."""
    character = chr(code)
    for plain, others in _STAND_INS.items():
        if character in others:
            return ord(plain)
    category = unicodedata.category(character)
    if category[0] in "LMN" or character == "\u00ad":
        return 0
    if category[0] in "ZC":
        return ord(" ")
    plain = unicodedata.normalize("NFKC", character)
    return ord(plain) if len(plain) == 1 and plain.isascii() else ord("~")


def _replace_wide_marks(data: Bytes, leads: Ints) -> Spans:
    """Write a stand-in over the first byte of each mark or space outside ASCII, and say which they were."""
    first = data[leads].astype(np.int64)
    size = 2 + (first >= 0xE0) + (first >= 0xF0)
    code = first & (0x7F >> size)
    for step in (1, 2, 3):
        code = np.where(step < size, code << 6 | data.take(leads + step, mode="clip") & 0x3F, code)
    codes, which = np.unique(code, return_inverse=True)
    plain = np.array([_stand_in(code) for code in codes.tolist()], np.uint8)[which]
    marks = plain > 0
    data[leads[marks]] = plain[marks]
    return Spans(leads, leads + size, code).take(marks)


def _join_words(data: Bytes, kind: Bytes, padding: Ints) -> None:
    """Keep 1.5, 1,200 and don't whole. A hyphen between words is a blank, also where a wrap follows it."""
    at = np.flatnonzero((kind[1:] == MARK) & (kind[:-1] == WORD)) + 1
    mark, after = data[at], at + 1
    for _ in range(2):
        after += following(padding, after) == after

    def digit(step: int) -> Bools:
        return is_digit(data.take(at + step, mode="clip"))

    thousands = (mark == ord(",")) & digit(2) & digit(3) & ~digit(4)
    in_number = digit(-1) & digit(1) & ((mark == ord(".")) | thousands)
    joins = kind[after] == WORD
    apostrophe = joins & (mark == ord("'"))
    kind[at[in_number]] = WORD
    kind[ranges(at[apostrophe], after[apostrophe])] = WORD
    kind[at[(mark == ord("-")) & (joins | (data[after] == ord("\n")) | (data[after] == ord("\r")))]] = BLANK


def read_characters(texts: Texts) -> Characters:
    end, nothing = pa.scalar("\0", pa.large_string()), pa.scalar("", pa.large_string())
    original, offsets = unpack(pc.binary_join_element_wise(strings(texts), end, nothing))
    buffer = bytearray(original.data)
    data = np.frombuffer(buffer, np.uint8)
    wide = np.flatnonzero(data > 127)
    continuations = wide[data[wide] < 0xC0]
    symbols = _replace_wide_marks(data, wide[data[wide] >= 0xC0])
    padding = ranges(symbols.start + 1, symbols.end)
    data[padding] = ord("'")  # valid text inside a word, where folding drops it
    marks = np.array([found.span() for found in re.finditer(DEIDENTIFIED.encode(), buffer)], np.int64).reshape(-1, 2)
    hidden = ranges(marks[:, 0], marks[:, 1])
    kind = np.frombuffer(buffer.translate(_KINDS), np.uint8)
    kind[padding] = kind[hidden] = BLANK
    _join_words(data, kind, padding)
    hidden = np.sort(np.concatenate((hidden, np.flatnonzero(data == ord("_")))), kind="stable")
    return Characters(data, kind, offsets, continuations, hidden, symbols)
