"""What CANTRIP and its baseline read: snapshots of observations, and the hours between them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.learn.neural import Batch, Shape, Tokens

from .basic import small_embedding

TIME_WIDTH = 32
DAY_LIMITS = (1, 2, 3, 4, 8, 12, 20, 30)
TIME_WIDTHS = {"sinusoid": TIME_WIDTH, "discrete": len(DAY_LIMITS), "logsig": 1, "logtanh": 1, "raw": 1}
"""The paper's encoding of elapsed time, and the others in the authors' code."""


class Snapshots(nn.Module):
    """A dense layer on each snapshot's binary vector: [S, D]. Training drops observations at random."""

    def __init__(self, shape: Shape, width: int, dropout: float) -> None:
        super().__init__()
        self.table, self.dropout = small_embedding(shape, width), dropout
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, tokens: Tokens) -> Tensor:
        kept = None
        if self.training and self.dropout:
            kept = functional.dropout(torch.ones_like(tokens.ids, dtype=torch.float32), self.dropout)
        return tokens.bag(self.table, kept) + self.bias


def hours_ahead(batch: Batch) -> Tensor:
    """[B, T] the hours from each snapshot to the next, and for the last the prediction window."""
    return torch.where(batch.places < batch.lengths[:, None] - 1, batch.gaps.roll(-1, 1), batch.window[:, None])


def sinusoid(hours: Tensor) -> Tensor:
    """[...] -> [..., 32]: entry 2j is sin(hours / 10000^(2j / 32)), and entry 2j + 1 its cosine."""
    angles = hours[..., None] / 10000 ** (torch.arange(0, TIME_WIDTH, 2, device=hours.device) / TIME_WIDTH)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(-2)


def encode_time(hours: Tensor, encoding: str) -> Tensor:
    """[...] -> [..., TIME_WIDTHS[encoding]]. All but the sinusoid read days, as in the authors' code."""
    days = hours[..., None] / 24
    match encoding:
        case "discrete":
            return torch.cat([days <= limit for limit in DAY_LIMITS], -1).float()
        case "logsig":
            return days / (days.abs() + 1)
        case "logtanh":
            return days.log1p().tanh()
        case "raw":
            return days
    return sinusoid(hours)
