"""Plain text as pieces, each of which remembers the part of the marked-up note that it came from."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Ints


class Piece(NamedTuple):
    text: str
    start: int
    end: int


def substituted(text: str, pattern: re.Pattern[str], replace: Callable[[str], str], start: int = 0) -> Iterator[Piece]:
    """Like `re.sub`, for a text that begins at `start` in its note."""
    done = 0
    for found in pattern.finditer(text):
        yield Piece(text[done : found.start()], start + done, start + found.start())
        yield Piece(replace(found[0]), start + found.start(), start + found.end())
        done = found.end()
    yield Piece(text[done:], start + done, start + len(text))


class Conversion(NamedTuple):
    """Pieces, joined. One that kept its length maps character by character; any other stands for all of its source."""

    text: str
    offsets: Ints
    """Where each piece starts in `text`, and where the last ends."""
    start: Ints
    end: Ints

    @classmethod
    def of(cls, pieces: list[Piece]) -> "Conversion":
        texts, start, end = zip(Piece("", 0, 0), *pieces, strict=True)
        return cls("".join(texts), np.cumsum([0, *map(len, texts)]), np.array(start), np.array(end))

    def starts(self, positions: Ints) -> Ints:
        """Where the character at each position starts in the note."""
        piece = np.searchsorted(self.offsets[:-1], positions, "right") - 1
        within = np.where(self._kept_length(piece), positions - self.offsets[piece], 0) + self.start[piece]
        return np.where(positions < len(self.text), within, self.end[-1])

    def ends(self, positions: Ints) -> Ints:
        """Where the character before each position ends in the note."""
        piece = np.searchsorted(self.offsets[1:], positions)
        return np.where(self._kept_length(piece), positions - self.offsets[piece + 1], 0) + self.end[piece]

    def _kept_length(self, piece: Ints) -> Bools:
        return np.asarray(self.offsets[piece + 1] - self.offsets[piece] == self.end[piece] - self.start[piece])
