"""A linear embedding of each step's binary vector of words."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from bench.learn.neural import Shape, Tokens

from .basic import small_embedding

type Places = NDArray[np.signedinteger[Any]]


class BagOfWords(nn.Module):
    """`Tokens` -> W_emb x [S, size], where x has unit length so that long notes do not saturate what follows."""

    def __init__(self, shape: Shape, size: int) -> None:
        super().__init__()
        self.table = small_embedding(shape, size)

    def forward(self, tokens: Tokens) -> Tensor:
        if not tokens.static_shapes and tokens.presence is None:
            vectors: Tensor = _UnitBags.apply(self.table.weight, tokens)
            return vectors
        pairs, order = (tokens.step << 32 | tokens.ids).sort(stable=True)
        new = pairs != functional.pad(pairs, (1, 0), value=-1)[:-1]
        x = torch.empty_like(new).scatter_(0, order, new).float()  # [N] 1 where a step first has a word
        return tokens.bag(self.table, x) * tokens.sum(x).clamp(min=1).rsqrt()[:, None]


class _UnitBags(torch.autograd.Function):
    """`BagOfWords` on a CPU. Its gradient is a second `embedding_bag`, which is faster than torch's backward pass."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, tokens: Tokens) -> Tensor:
        pairs, bits = _sorted_pairs(tokens.step.numpy(), tokens.ids.numpy(), tokens.steps, len(table))
        new = np.ones(len(pairs), bool)
        np.not_equal(pairs[1:], pairs[:-1], out=new[1:])
        pairs = pairs.compress(new)
        steps, words = pairs >> bits, pairs & (1 << bits) - 1
        offsets = steps.searchsorted(np.arange(tokens.steps + 1, dtype=steps.dtype))
        scale = torch.from_numpy(np.maximum(offsets[1:] - offsets[:-1], 1, dtype=np.float32)[:, None] ** -0.5)
        ctx.saved = steps, words, len(table), scale
        return _sums(table.detach(), words, offsets[:-1]).mul_(scale)

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor, None]:
        steps, words, vocabulary, scale = ctx.saved
        pairs, bits = _sorted_pairs(words, steps, vocabulary, len(slopes))
        counts = np.bincount(words, minlength=vocabulary)
        return _sums(slopes * scale, pairs & (1 << bits) - 1, counts.cumsum() - counts), None


def _sorted_pairs(rows: Places, columns: Places, height: int, width: int) -> tuple[Places, int]:
    """Each (row, column) as one integer, and the column's number of bits. They sort twice as fast if 32 bits do."""
    bits = width.bit_length()
    kind: type[np.signedinteger[Any]] = np.int32 if height << bits < 1 << 31 else np.int64
    pairs = rows.astype(kind, copy=False) << bits | columns.astype(kind, copy=False)
    pairs.sort()
    return pairs, bits


def _sums(matrix: Tensor, rows: Places, starts: Places) -> Tensor:
    """The sum of each run of these rows of the matrix."""
    offsets = torch.from_numpy(starts.astype(rows.dtype))
    return functional.embedding_bag(torch.from_numpy(rows), matrix.contiguous(), offsets, mode="sum")
