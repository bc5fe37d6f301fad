"""Finds every occurrence of up to millions of phrases, with one array step for each word of the longest match.

A phrase is a hash chained over its tokens. A small sieve says which hashes may begin a longer phrase and which may be
a whole one; only the latter are looked up. Both are plain arrays, so a compiled set is mapped from disk at no cost.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from .arrays import Bools, Bytes, Hashes, Ints, Spans, mix
from .tokens import TokenisedNotes, tokenise

_BEGINS, _WHOLE = 1, 2
_SLOTS_PER_HASH = 8
_CHUNK = 100_000


def _extend(phrase: Hashes, token: Hashes) -> Hashes:
    return mix(phrase) + token


def _slots(hashes: Hashes, sieve: Bytes) -> Ints:
    return hashes.view(np.int64) & (len(sieve) - 1)


def _chain(tokens: TokenisedNotes) -> tuple[Hashes, Hashes]:
    """The hash of each whole text (0 for one without tokens), and of all their shorter beginnings."""
    first, lengths = tokens.first[:-1], np.diff(tokens.first) - 1
    whole = np.where(lengths > 0, tokens.hashes[first], np.uint64(0))
    beginnings, longer, length = [whole[:0]], np.flatnonzero(lengths > 1), 1
    while len(longer):
        beginnings.append(whole[longer])
        whole[longer] = _extend(whole[longer], tokens.hashes[first[longer] + length])
        length += 1
        longer = longer[lengths[longer] > length]
    return whole, np.concatenate(beginnings)


@dataclass(frozen=True)
class Phrases:
    keys: Hashes
    """Sorted. A phrase's place here is its entry."""
    sieve: Bytes

    @classmethod
    def compile(cls, phrases: pa.Array) -> tuple[Self, Ints]:
        """The set, and the entry of each phrase. Phrases that differ only in case or spacing share one."""
        chunks = [_chain(tokenise(phrases[at : at + _CHUNK])) for at in range(0, len(phrases) + 1, _CHUNK)]
        keys, entries = np.unique(np.concatenate([whole for whole, _ in chunks]), return_inverse=True)
        hashes = len(keys) + sum(len(beginnings) for _, beginnings in chunks)
        sieve = np.zeros(1 << (_SLOTS_PER_HASH * hashes).bit_length(), np.uint8)
        for _, beginnings in chunks:
            sieve[_slots(beginnings, sieve)] = _BEGINS
        sieve[_slots(keys, sieve)] |= _WHOLE
        return cls(keys, sieve), entries

    def entries(self, hashes: Hashes) -> tuple[Ints, Ints]:
        """Which of the hashes are phrases, and their entries."""
        likely = np.flatnonzero(self.sieve[_slots(hashes, self.sieve)] >= _WHOLE)
        entries = np.searchsorted(self.keys, hashes[likely])
        found = self.keys.take(entries, mode="clip") == hashes[likely]
        return likely[found], entries[found]

    def find(self, tokens: TokenisedNotes, barriers: Bools) -> Spans:
        """All matches, overlapping ones too, by their start. None continues on a token that is a barrier."""
        # First words are looked up once for each distinct spelling.
        spellings, entries = self.entries(tokens.spelling_hashes)
        entry_of = np.full(len(tokens.spellings), -1)
        entry_of[spellings] = entries
        single = np.flatnonzero((entry_of >= 0).take(tokens.spelling))
        found = [(single, single + 1, entry_of[tokens.spelling[single]])]
        start = np.flatnonzero(self._begins(tokens.spelling_hashes).take(tokens.spelling))
        hashes, length = tokens.hashes[start], 1
        while (goes_on := np.flatnonzero(~barriers.take(start + length, mode="clip"))).size:
            start = start[goes_on]
            hashes, length = _extend(hashes[goes_on], tokens.hashes[start + length]), length + 1
            which, entries = self.entries(hashes)
            found.append((start[which], start[which] + length, entries))
            longer = np.flatnonzero(self._begins(hashes))
            start, hashes = start[longer], hashes[longer]
        spans = Spans(*map(np.concatenate, zip(*found, strict=True)))
        return spans.take(np.argsort(spans.start, kind="stable"))

    def _begins(self, hashes: Hashes) -> Bools:
        return (self.sieve[_slots(hashes, self.sieve)] & _BEGINS).view(bool)
