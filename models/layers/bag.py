"""A linear embedding of each step's binary vector of words."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.core.examples import Ints
from bench.learn.neural import Shape, Tokens

from .basic import small_embedding

_BITS = 32
"""A (row, column) pair is sorted as one integer, with the row above these bits."""


class BagOfWords(nn.Module):
    """`Tokens` -> W_emb x [S, size], where x has unit length so that long notes do not saturate what follows."""

    def __init__(self, shape: Shape, size: int) -> None:
        super().__init__()
        self.table = small_embedding(shape, size)

    def forward(self, tokens: Tokens) -> Tensor:
        pairs = tokens.step << _BITS | tokens.ids
        if not tokens.portable and tokens.presence is None:
            vectors: Tensor = _UnitBags.apply(self.table.weight, pairs, tokens.steps)  # type: ignore[no-untyped-call]
            return vectors
        pairs, order = pairs.sort(stable=True)
        new = pairs != functional.pad(pairs, (1, 0), value=-1)[:-1]
        x = torch.empty_like(new).scatter_(0, order, new).float()  # [N] 1 where a step first has a word
        return tokens.bag(self.table, x) * tokens.sum(x).clamp(min=1).rsqrt()[:, None]


class _UnitBags(torch.autograd.Function):
    """The same on a CPU, from (step, word) pairs.

    The gradient is the transposed product, which `embedding_bag` runs faster than its own backward pass.
    """

    @staticmethod
    def forward(ctx: Any, table: Tensor, pairs: Tensor, steps: int) -> Tensor:
        ordered = np.sort(pairs.numpy())
        ctx.pairs, ctx.words = ordered.compress(np.diff(ordered, prepend=-1) > 0), len(table)
        sums, counts = _product(ctx.pairs, steps, table.detach())
        ctx.scale = counts.clamp(min=1).rsqrt()[:, None]
        return sums.mul_(ctx.scale)

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor, None, None]:
        transposed = np.sort(ctx.pairs << _BITS | ctx.pairs >> _BITS)
        return _product(transposed, ctx.words, slopes * ctx.scale)[0], None, None


def _product(pairs: Ints, rows: int, matrix: Tensor) -> tuple[Tensor, Tensor]:
    """A binary matrix, given as its sorted (row, column) pairs, times a dense one; and each row's number of ones."""
    counts = torch.from_numpy(np.bincount(pairs >> _BITS, minlength=rows))
    columns = torch.from_numpy(pairs & ((1 << _BITS) - 1))
    return functional.embedding_bag(columns, matrix.contiguous(), counts.cumsum(0) - counts, mode="sum"), counts
