"""The runs of four characters in each spelling, which a misspelled or rare word shares with its kin."""

from pathlib import Path

import numpy as np

from bench.learn.features.identifiers import is_identifier
from bench.learn.features.note_words import NoteWords
from bench.learn.features.ragged import RaggedArray, write_ragged
from bench.utils.arrays import offsets_of, ranges
from bench.utils.cache import Cache

LENGTH = 4
"""A run is one number, with 16 bits for each character. Runs of 2 to 5 predicted no better, at four times the cost."""
LONGEST = 40
"""Runs are taken from this many of a word's first characters. A longer string is no word."""
SPELLINGS_AT_ONCE = 1 << 15


def _runs(spellings: list[str]) -> RaggedArray:
    """A word stands between spaces, so that its ends are runs too. An identifier has no run, and any other has some."""
    padded = ["" if is_identifier(word) else f" {word[:LONGEST]} ".ljust(LENGTH) for word in spellings]
    characters = np.frombuffer("".join(padded).encode("utf-32-le"), "<u4").astype("<u2")
    offsets = offsets_of(np.fromiter(map(len, padded), np.int64, len(padded)))
    counts = np.maximum(np.diff(offsets) - LENGTH + 1, 0)
    starts = ranges(offsets[:-1], offsets[:-1] + counts)
    return RaggedArray.of(characters[starts[:, None] + np.arange(LENGTH)].view("<u8").ravel(), counts)


def runs_of_spellings(words: NoteWords, cache: Cache) -> RaggedArray:
    """The runs of each spelling. The cache keeps them for every fold."""

    def write(folder: Path) -> None:
        starts = range(0, len(words.spellings), SPELLINGS_AT_ONCE)
        write_ragged(folder, (_runs(words.spellings[at : at + SPELLINGS_AT_ONCE].to_pylist()) for at in starts))

    return RaggedArray.open(cache.build("character-runs", words.key, write), np.uint64)


def run_name(run: int) -> str:
    """A hyphen shows where the word goes on, as in `car-`, `-card-` and `-iac`."""
    text = run.to_bytes(2 * LENGTH, "little").decode("utf-16-le", "replace")
    return f"-{text}-".replace("- ", "").replace(" -", "").strip()
