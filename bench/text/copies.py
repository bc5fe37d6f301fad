"""Finds notes whose text is also under another patient id: whole, re-wrapped, lightly edited or inside a longer note.

Each note is reduced to fingerprints. Those that very many ids have are template text and are ignored; the rest are the
note's own text. A note is a copy if enough of its own text is in the notes of one other id. The search takes linear
time: among the ids that hold a fingerprint, each is compared only with its two neighbours.
"""

from collections.abc import Iterator
from math import isqrt
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq

from bench.utils.piles import Piles

from .arrays import Bools, Ints
from .batches import NoteBatch, map_notes
from .fingerprints import PARTS, STRETCH, Fingerprints, fingerprints

MOST_IDS = 24
"""Text that more ids hold is a template. So is text that over half of all ids hold."""
SHARE = 0.4
"""How much of a note's own text must be unchanged. Editing one word in ten leaves about half."""
THROUGHOUT = 0.8
"""A note is copied throughout if the shared text lies in this share of the parts that have any text of its own."""
FEWEST_LETTERS = 100
"""About 20 words. Strangers share shorter phrases by chance."""
FEWEST_FINGERPRINTS = 8
ALL_COMPARED_BYTES = 8 << 20
"""In more text, only a sample of the stretches is compared. Its size grows with the square root of the text's."""
MOST_FINGERPRINTS = 1 << 27

_PART_BITS, _HOLDER_BITS = (PARTS - 1).bit_length(), MOST_IDS.bit_length()


class Copies(NamedTuple):
    """Each array has an element for each note that is a copy, and each id in which it was found."""

    owner: Ints
    other: Ints
    holders: Ints
    """The text that makes it a copy is under at most this many ids."""
    throughout: Bools


def _run_starts(values: Ints) -> Bools:
    starts = np.ones(len(values), np.bool_)
    starts[1:] = values[1:] != values[:-1]
    return starts


def _low(keys: Ints, bits: int) -> Ints:
    return keys & ((1 << bits) - 1)


class _Search:
    """Notes are numbered in the order of their owners. Each stage packs its fields into integers, and sorts those."""

    def __init__(self, owners: Ints, every: int) -> None:
        self.every, order = every, np.argsort(owners, kind="stable")
        self.numbers, self.owners = np.argsort(order), owners[order]
        self.bits = len(owners).bit_length()
        self.most_ids = min(MOST_IDS, max(2, (int(owners.max(initial=0)) + 1) // 2))
        self.own_text, self.own_parts = np.zeros((2, len(owners)), np.int64)
        self.has_unique = np.zeros(len(owners), np.bool_)

    def fingerprints(self, notes: Path) -> Iterator[Ints]:
        """Keys of (hash, note, part)."""

        def read(batch: NoteBatch) -> tuple[int, Fingerprints]:
            return len(batch.texts), fingerprints(batch.texts, self.every)

        first, low_bits = 0, self.bits + _PART_BITS
        for count, found in map_notes(read, notes, "for copies"):
            hashes = (found.hashes >> np.uint64(low_bits + 1)).astype(np.int64)
            yield hashes << low_bits | self.numbers[first + found.rows] << _PART_BITS | found.parts
            first += count

    def matches(self, keys: Ints) -> Ints:
        """From sorted fingerprints, keys of (note, other id, holders, part). It also tallies each note's own text."""
        keys = keys[_run_starts(keys >> _PART_BITS)]
        note, part = _low(keys >> _PART_BITS, self.bits), _low(keys, _PART_BITS)
        new_text = _run_starts(keys >> _PART_BITS + self.bits)
        new_holder = new_text | _run_starts(self.owners[note])
        text, holder = np.cumsum(new_text) - 1, np.cumsum(new_holder) - 1
        holders = np.bincount(text[new_holder])[text]
        own = holders <= self.most_ids
        np.add.at(self.own_text, note[own], 1)
        np.bitwise_or.at(self.own_parts, note[own], 1 << part[own])
        self.has_unique[note[holders == 1]] = True

        ids, first = self.owners[note[new_holder]], np.append(new_text[new_holder], True)
        found = []
        for step, has_neighbour in ((-1, ~first[holder]), (1, ~first[holder + 1])):
            at = np.flatnonzero(own & has_neighbour)
            pairs = note[at] << self.bits | ids[holder[at] + step]
            found.append((pairs << _HOLDER_BITS | holders[at]) << _PART_BITS | part[at])
        return np.concatenate(found)

    def copies(self, keys: Ints) -> Copies:
        """From sorted matches, the pairs of a note and an id that have enough of them."""
        pairs = keys >> _HOLDER_BITS + _PART_BITS
        starts = np.flatnonzero(_run_starts(pairs))
        note, other = pairs[starts] >> self.bits, _low(pairs[starts], self.bits)
        fewest = max(FEWEST_FINGERPRINTS, (FEWEST_LETTERS - STRETCH) / self.every)
        # A filled-in form has little text that is rare. If all of it is found again, that little is enough.
        needed = np.ceil(np.maximum(SHARE * self.own_text[note] * self.has_unique[note], fewest)).astype(np.int64)
        enough = np.diff(starts, append=len(keys)) >= needed
        parts = np.bitwise_count(np.bitwise_or.reduceat(1 << _low(keys, _PART_BITS), starts))
        throughout = parts >= THROUGHOUT * np.bitwise_count(self.own_parts[note])
        holders = _low(keys[(starts + needed - 1)[enough]] >> _PART_BITS, _HOLDER_BITS)
        return Copies(self.owners[note[enough]], other[enough], holders, throughout[enough])


def find_copies(notes: Path, owners: Ints, scratch: Path) -> Copies:
    """Search a file of notes, in bounded memory.

    Args:
        notes: A Parquet file with note_id and text.
        owners: For each of its rows, a number for the patient id, from 0.
        scratch: A private folder, for up to about 3 GB of temporary files.
    """
    metadata = pq.read_metadata(notes)
    size = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    search = _Search(owners, every=max(isqrt(size // ALL_COMPARED_BYTES), size // MOST_FINGERPRINTS) + 1)
    pair_bits, expected = search.bits + _HOLDER_BITS + _PART_BITS, size // search.every
    with TemporaryDirectory(dir=scratch) as folder:
        found = Piles(Path(folder, "fingerprints"), expected, 1 << 63, search.bits + _PART_BITS)
        matches = Piles(Path(folder, "matches"), expected, len(owners) << pair_bits, pair_bits)
        for keys in search.fingerprints(notes):
            found.add(keys)
        for keys in found:
            matches.add(search.matches(keys))
        return Copies(*map(np.concatenate, zip(*map(search.copies, matches), strict=True)))
