"""Stores token vectors on disk, within a budget. Steps with the same text share theirs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import UserError
from bench.core.inputs import Terms
from bench.learn.encoders.checkpoint import StagedCheckpoint
from bench.learn.encoders.chunking import ChunkingConfig, text_hashes
from bench.learn.features.ragged import RaggedArray, mapped, runs
from bench.learn.features.vocabulary import open_terms
from bench.utils.arrays import Ints, offsets_of, ranges
from bench.utils.progress import progress

if TYPE_CHECKING:
    from torch import nn

    from bench.learn.encoders.frozen import FrozenEncoder

NOT_STORED = -1
NUMBERS_AT_ONCE = 1 << 26


@dataclass(frozen=True)
class TokenVectors:
    """An `Encoded`. Reading stored vectors loads neither torch nor the encoder."""

    tokens: Terms
    table: NDArray[np.float16]
    """[stored tokens, width]"""
    first: Ints
    """The row of `table` at which each step starts, or `NOT_STORED`."""
    learned: Path
    device: str
    digest: str
    """A hash of a staged encoder's weights; empty for any other."""

    @staticmethod
    def open(learned: Path, applied: Path, device: str) -> TokenVectors:
        table = mapped(applied / "vectors.bin", np.float16).reshape(-1, ChunkingConfig.load(learned).width)
        now, then = StagedCheckpoint.load(learned), StagedCheckpoint.load(applied)
        if now and then and now.digest != then.digest:
            raise UserError(
                "The encoder was fine-tuned again after its vectors were cached.", "Use `cache --clear`, and run again."
            )
        first = np.load(applied / "first.npy")
        return TokenVectors(open_terms(learned, applied), table, first, learned, device, then.digest if then else "")

    @property
    def width(self) -> int:
        return int(self.table.shape[1])

    @cached_property
    def _frozen(self) -> FrozenEncoder:
        return _frozen(self.learned, self.device)

    def vectors(self, steps: Ints) -> NDArray[np.float16]:
        first, lengths = self.first[steps], self.tokens.lengths(steps)
        rows, stored = ranges(first, first + lengths), first != NOT_STORED
        if stored.all():
            return self.table.take(rows, axis=0)
        vectors, on_disk = np.empty((len(rows), self.width), np.float16), np.repeat(stored, lengths)
        vectors[on_disk] = self.table[rows[on_disk]]
        vectors[~on_disk] = self._frozen(RaggedArray(self.tokens.ids, self.tokens.offsets).take(steps[~stored]))
        return vectors

    def trainable(self) -> nn.Module | None:
        config = ChunkingConfig.load(self.learned)
        if not config.trainable:
            return None
        from bench.learn.encoders.chunked import ChunkedEncoder
        from bench.learn.encoders.network import load_network

        return ChunkedEncoder(load_network(self.learned), config.chunk).train()


def _frozen(learned: Path, device: str) -> FrozenEncoder:
    from bench.learn.encoders.frozen import FrozenEncoder

    config = ChunkingConfig.load(learned)
    return FrozenEncoder(learned, config.chunk, config.width, device)


def write_vectors(learned: Path, tokens: RaggedArray, folder: Path, gigabytes: float, device: str) -> list[str]:
    """Encode each distinct step. Return a remark if the disk budget leaves some to be encoded as needed."""
    width = ChunkingConfig.load(learned).width
    _, distinct, text = np.unique(text_hashes(tokens), return_index=True, return_inverse=True)
    originals, lengths = distinct[text], tokens.lengths
    distinct = distinct[np.lexsort((distinct, lengths[distinct]))]
    stored = distinct[np.cumsum(lengths[distinct]) * width * 2 <= gigabytes * 1e9]
    first = np.full(len(tokens), NOT_STORED)
    first[stored] = offsets_of(lengths[stored])[:-1]
    np.save(folder / "first.npy", first[originals])
    with (folder / "vectors.bin").open("wb") as file, progress("Encoding text", int(lengths[stored].sum())) as advance:
        if len(stored):
            encode = _frozen(learned, device)
            for run in runs(lengths[stored], NUMBERS_AT_ONCE // width):
                encode(tokens.take(stored[run])).tofile(file)
                advance(int(lengths[stored[run]].sum()))
    if len(stored) == len(distinct):
        return []
    share = lengths[stored].sum() / lengths[distinct].sum()
    return [f"The budget of {gigabytes:g} GB holds {share:.0%} of the token vectors; the rest are encoded as needed."]
