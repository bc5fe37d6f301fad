"""Hashes of short stretches of a note. Letter case, punctuation, spaces and line breaks do not change them."""

import string
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .arrays import Hashes, Ints, Texts, mix, strings, unpack

STRETCH = 20
"""The letters and digits that one fingerprint covers: about four words."""
PARTS = 16
"""A text is cut into at most this many equal parts, of at least `_SHORTEST_PART` letters."""

_SHORTEST_PART = 50
_END = 0xFF  # no UTF-8 text has this byte
_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_IGNORED = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_FACTORS = mix(np.arange(3, dtype=np.uint64)) | np.uint64(1)


class Fingerprints(NamedTuple):
    hashes: Hashes
    rows: Ints
    parts: Ints
    """The part of its text in which each lies."""


def fingerprints(texts: Texts, every: int) -> Fingerprints:
    """The fingerprints of about one in `every` of the texts' stretches.

    A stretch is chosen by its own hash, so the same ones are chosen wherever a passage is repeated.
    """
    end, nothing = (pa.scalar(value, pa.large_binary()) for value in (bytes([_END]), b""))
    joined = pc.binary_join_element_wise(strings(texts).cast(pa.large_binary()), end, nothing)
    letters = unpack(joined)[0].tobytes().translate(_LOWER, _IGNORED)
    count = len(letters)
    eights = np.ndarray(count + STRETCH - 8, "<u8", letters + bytes(STRETCH), strides=(1,)).copy()
    hashes = eights[:count] * _FACTORS[0]
    for offset, factor in zip((8, STRETCH - 8), _FACTORS[1:], strict=True):
        hashes += eights[offset : offset + count] * factor
    chosen = np.flatnonzero(hashes <= np.uint64((2**64 - 1) // every))
    ends = np.flatnonzero(np.frombuffer(letters, np.uint8) == _END)
    rows = np.searchsorted(ends, chosen)
    within = chosen + STRETCH <= ends[rows]
    chosen, rows = chosen[within], rows[within]
    lengths = np.diff(ends, prepend=-1)
    part_sizes = lengths / np.clip(lengths // _SHORTEST_PART, 1, PARTS)
    return Fingerprints(mix(hashes[chosen]), rows, ((ends[rows] - chosen) / part_sizes[rows]).astype(np.int64))
