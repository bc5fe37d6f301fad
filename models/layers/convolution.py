"""CAML's reading of a step: a convolution, and attention for each label. Mullenbach et al., 2018."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.core.model import Setting, Settings
from bench.learn.neural import Shape, Tokens

from .attention import Attention
from .basic import risk_layer, small_embedding

ROUND_TO = 512
"""Inputs are padded to a multiple of this, since torch prepares a convolution again for each new size of input."""

_FILTERS = Setting(50, quick=16, between=(50, 500), log=True, quick_among=(16,))
ON_WORDS = {
    "embedding": Setting(100, quick=16),
    "kernel": Setting(10, quick=3, between=(2, 10), quick_among=(3,)),
    "filters": _FILTERS,
    "dropout": Setting(0.2, quick=0.0, between=(0.0, 0.5), quick_among=(0.0, 0.1)),
}
ON_AN_ENCODER = {
    "kernel": Setting(1, among=(1, 3, 5), quick_among=(1,)),
    "filters": _FILTERS,
    "dropout": Setting(0.2, quick=0.0, between=(0.0, 0.5), quick_among=(0.0,)),
}


class Convolution(nn.Module):
    """[N, D] -> [N, filters]. Token n's window starts at n - k // 2, and has zeros beyond the ends of its step."""

    def __init__(self, width: int, filters: int, kernel: int) -> None:
        super().__init__()
        # One row of an image whose channels come last: unlike `Conv1d`, it reads [N, D] as it lies in memory.
        self.kernel, self.filters = kernel, nn.Conv2d(width, filters, (1, kernel))
        nn.init.xavier_uniform_(self.filters.weight)

    def forward(self, x: Tensor, tokens: Tokens) -> Tensor:
        """The steps lie end to end with zeros between them, so no work is spent on padding to the longest."""
        if self.kernel == 1:
            return functional.linear(x, self.filters.weight.flatten(1), self.filters.bias)
        gap = self.kernel // 2
        starts = torch.arange(len(x), device=x.device) + gap * tokens.step
        size = math.ceil((len(x) + gap * tokens.steps + self.kernel) / ROUND_TO) * ROUND_TO
        spaced = x.new_zeros(size, x.shape[1]).index_copy_(0, starts + gap, x)
        image: Tensor = self.filters(spaced[None, None].permute(0, 3, 1, 2))
        return image.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, starts)


class LabelAttention(Attention):
    """H [N, filters] -> alpha [N, labels], a softmax over each step's own tokens."""

    def __init__(self, filters: int, labels: int) -> None:
        super().__init__()
        self.u = nn.Linear(filters, labels, bias=False)
        nn.init.xavier_uniform_(self.u.weight)

    def forward(self, h: Tensor, tokens: Tokens) -> Tensor:
        return tokens.softmax(self.u(h))


class LabelVectors(nn.Module):
    """`Tokens` -> v [S, labels, filters], and zero for an empty step. An encoder takes the embedding table's place."""

    def __init__(self, shape: Shape, settings: Settings) -> None:
        super().__init__()
        width, filters = shape.width or settings["embedding"], settings["filters"]
        self.table = None if shape.width else small_embedding(shape, width)
        self.dropout = nn.Dropout(settings["dropout"])
        self.convolution = Convolution(width, filters, settings["kernel"])
        self.attention = LabelAttention(filters, shape.labels)

    def forward(self, tokens: Tokens) -> Tensor:
        x = tokens.vectors if self.table is None else tokens.embed(self.table)
        h = torch.tanh(self.convolution(self.dropout(x), tokens))  # h_n = tanh(W_c * x_{n:n+k-1} + b_c)
        alpha = self.attention(h, tokens)  # alpha_l = softmax(H^T u_l)
        return torch.stack([tokens.sum(h, alpha_l) for alpha_l in alpha.unbind(1)], 1)  # v_l = sum_n alpha_{l,n} h_n


class LabelRisk(nn.Module):
    """[B, labels, D] -> logits: beta_l . v_l + b_l"""

    def __init__(self, width: int, shape: Shape) -> None:
        super().__init__()
        self.beta = risk_layer(width, shape)

    def forward(self, v: Tensor) -> Tensor:
        return (v * self.beta.weight).sum(-1) + self.beta.bias
