"""Small layers that keep a batch's padding out and start from sensible values."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.learn.neural import Shape

MOMENTUM = 0.1
EPSILON = 1e-5


class StepNorm(nn.Module):
    """Batch normalisation of [S, D] over a batch's real steps. A lone step is scaled by the running statistics.

    The running statistics are corrected for their start at zero, as in Adam, so they are right from the first batch.
    """

    mean: Tensor
    variance: Tensor
    gathered: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("variance", torch.full((width,), 1e-12))
        self.register_buffer("gathered", torch.tensor(1e-12))

    def forward(self, x: Tensor, real: Tensor | None) -> Tensor:
        """`real` is `batch.tokens.real`."""
        x = x.float()
        if self.training and real is None and len(x) > 1:
            self.gathered.mul_(1 - MOMENTUM).add_(MOMENTUM)
            return functional.batch_norm(x, self.mean, self.variance, self.weight, self.bias, True, MOMENTUM, EPSILON)
        mean, variance = self.mean / self.gathered, self.variance / self.gathered
        if self.training and real is not None:
            count = real.sum()
            share, several = real[:, None] / count, count > 1
            mean = torch.where(several, (x * share).sum(0), mean)
            variance = torch.where(several, ((x - mean).square() * share).sum(0), variance)
            momentum = MOMENTUM * several
            self.mean.lerp_(mean.detach(), momentum)
            self.variance.lerp_(variance.detach() * (count / (count - 1).clamp(min=1)), momentum)
            self.gathered.lerp_(torch.ones_like(momentum), momentum)
        return torch.addcmul(self.bias, x - mean, self.weight * (variance + EPSILON).rsqrt())


def risk_layer(width: int, shape: Shape) -> nn.Linear:
    """A linear layer to the labels' logits that starts at their training rates."""
    layer = nn.Linear(width, shape.labels)
    layer.bias.data = torch.tensor(shape.log_odds)
    return layer


def small_embedding(shape: Shape, width: int) -> nn.Embedding:
    """A table that starts near zero, so that a sum of hundreds of rows is not mostly their random start."""
    table = nn.Embedding(shape.vocabulary, width)
    nn.init.normal_(table.weight, std=0.02)
    return table
