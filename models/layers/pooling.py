"""DSPCR's attentive pooling of a note's token vectors, equations 1 to 3."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from bench.learn.neural import Tokens

BLOCK = 1 << 26
"""The most entries of G that a GPU holds at once."""
CPU_BLOCK = 1 << 16
"""The same for a CPU, so that they stay in its cache."""


class AttentivePooling(nn.Module):
    """Token vectors E [N, D] -> one vector e for each step [S, size]. `attention` is the width of f1 and f2.

    The tokens x tokens matrix G is needed only to find each row's maximum, so it is never kept: the backward pass
    sees one entry a row. As the weights g add up to 1, the linear f3 comes after their sum.
    """

    def __init__(self, width: int, attention: int, size: int) -> None:
        super().__init__()
        self.f1_f2 = nn.Linear(width, 2 * attention)
        self.f3 = nn.Linear(width, size)

    def forward(self, tokens: Tokens) -> Tensor:
        vectors = tokens.vectors
        f1, f2 = self.f1_f2(vectors).float().chunk(2, -1)
        partner = best_partners(f1.detach(), f2.detach(), tokens)
        peak = (f1 * f2.index_select(0, partner)).sum(-1) / vectors.shape[1] ** 0.5  # (1), MaxPool of (2)
        g = tokens.softmax(peak)  # (2)
        e: Tensor = self.f3(tokens.sum(vectors, g))  # (3)
        return e


def best_partners(a: Tensor, b: Tensor, tokens: Tokens) -> Tensor:
    """[N] for each token i, the token j of its own step with the largest a_i . b_j."""
    if not tokens.static_shapes:
        # NumPy's argmax is vectorised, and torch's is not.
        rows, columns, partner = a.numpy(), b.numpy(), np.empty(len(a), np.int64)
        for start, stop in pairwise(tokens.offsets.tolist()):
            own, count = np.ascontiguousarray(columns[start:stop].T), max(CPU_BLOCK // max(stop - start, 1), 32)
            for first in range(start, stop, count):
                some = slice(first, min(first + count, stop))
                partner[some] = (rows[some] @ own).argmax(1) + start
        return torch.from_numpy(partner)
    (a, _), (b, mask) = tokens.padded(a), tokens.padded(b)
    steps = max(1, BLOCK // tokens.longest**2)
    best = torch.cat(
        [
            torch.bmm(left, right.mT).masked_fill_(~real[:, None], -torch.inf).argmax(2)
            for left, right, real in zip(a.split(steps), b.split(steps), mask.split(steps), strict=True)
        ]
    )
    begin = tokens.offsets[tokens.step]
    place = (torch.arange(len(begin), device=begin.device) - begin).clamp(max=tokens.longest - 1)
    return begin + best[tokens.step, place]
