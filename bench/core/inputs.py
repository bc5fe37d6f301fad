"""The forms that an input can take: what a featuriser gives, and a model reads through `Examples`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from bench.utils.arrays import Floats, Ints, offsets_of, ranges

if TYPE_CHECKING:
    from scipy.sparse import csr_array
    from torch import nn

SEPARATOR = "\n\n"
ENTRY = np.dtype([("column", np.int32), ("value", np.float32)])


@dataclass(frozen=True)
class Terms:
    """The terms of each step: step i has `ids[offsets[i]:offsets[i + 1]]`, which may be none."""

    ids: NDArray[np.int32]
    offsets: Ints
    vocabulary: tuple[str, ...]
    """The term of each id. No id is reserved for padding, and terms outside it are left out."""

    def lengths(self, steps: Ints) -> Ints:
        return self.offsets[steps + 1] - self.offsets[steps]

    def positions(self, steps: Ints) -> Ints:
        """Where these steps' terms lie in `ids`, step after step."""
        return ranges(self.offsets[steps], self.offsets[steps + 1])


@dataclass(frozen=True)
class Mentions(Terms):
    """Every mention in reading order, affirmed or not, with arrays that run beside `ids`."""

    flags: NDArray[np.uint8]
    """Bits of `bench.text.Flag`."""
    numbers: Floats
    """The number that follows the term, or NaN."""


class Encoded(Protocol):
    """The steps as a text encoder reads them."""

    @property
    def tokens(self) -> Terms:
        """Each step's tokens: at least one, with a long step's chunks end to end."""

    @property
    def width(self) -> int: ...

    def vectors(self, steps: Ints) -> NDArray[np.float16]:
        """[tokens, width] from the frozen encoder, in the order of `tokens.positions(steps)`."""

    def trainable(self) -> nn.Module | None:
        """In `end-to-end` mode a fresh copy of the encoder: (ids, mask) [steps, length] -> [steps, length, width]."""


@dataclass(frozen=True)
class Texts:
    """The text of each step as it was written: `texts[step]` is its notes in order, with a blank line between them."""

    data: NDArray[np.uint8]
    """UTF-8. Every note is followed by `SEPARATOR`."""
    offsets: Ints

    def __getitem__(self, step: int) -> str:
        return bytes(self.data[self.offsets[step] : self.offsets[step + 1]]).decode().removesuffix(SEPARATOR)


@dataclass(frozen=True)
class StepVectors:
    """One row of numbers for each step."""

    values: Floats
    """[steps, width]"""


@dataclass(frozen=True)
class WordVectors:
    """One row of numbers for each term in the vocabulary of the input `words`."""

    values: Floats
    """[vocabulary, dimensions]"""


class Ngrams(Protocol):
    """The words and marks, pairs of neighbouring words, and runs of four characters in the whole of each step."""

    @property
    def sizes(self) -> tuple[int, int, int]:
        """How many terms there are of those three kinds, in the order of the columns."""

    def counts(self, steps: Ints) -> csr_array:
        """[steps, terms]: how often each step holds each term."""

    def word_weights(self, steps: Ints, weights: csr_array) -> list[dict[str, float]]:
        """Each step's words with their weights, given [steps, terms] the weight of one occurrence of a term."""


@dataclass(frozen=True)
class Matrix:
    """Named columns, with a row for each example of the cohort. Row i has `entries[start[i]:stop[i]]`."""

    columns: tuple[str, ...]
    entries: NDArray[np.void]
    """Of the type `ENTRY`."""
    start: Ints
    stop: Ints

    def take(self, rows: Ints) -> csr_array:
        from scipy.sparse import csr_array

        start, stop = self.start[rows], self.stop[rows]
        entries, offsets = self.entries[ranges(start, stop)], offsets_of(stop - start).astype(np.int32)
        parts = entries["value"].copy(), entries["column"].copy(), offsets
        return csr_array(parts, (len(rows), len(self.columns)))


Input = Terms | Texts | StepVectors | WordVectors | Matrix | Encoded | Ngrams
"""What a featuriser gives."""
