"""Small layers that keep a batch's padding out and start from sensible values."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.learn.neural import Shape

MOMENTUM = 0.1
EPSILON = 1e-5


class StepNorm(nn.Module):
    """Batch normalisation of [S, D] over a batch's real steps. A lone step is scaled by the running statistics."""

    mean: Tensor
    variance: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("variance", torch.ones(width))

    def forward(self, x: Tensor, real: Tensor | None) -> Tensor:
        """`real` is `batch.tokens.real`."""
        x = x.float()
        if real is None or not self.training:
            learning = self.training and len(x) > 1
            return functional.batch_norm(
                x, self.mean, self.variance, self.weight, self.bias, learning, MOMENTUM, EPSILON
            )
        count = real.sum()
        share = real[:, None] / count
        mean = torch.where(count > 1, (x * share).sum(0), self.mean)
        centred = x - mean
        variance = torch.where(count > 1, (centred.square() * share).sum(0), self.variance)
        self.mean.lerp_(mean.detach(), MOMENTUM)
        self.variance.lerp_(variance.detach() * (count / (count - 1).clamp(min=1)), MOMENTUM)
        return torch.addcmul(self.bias, centred, self.weight * (variance + EPSILON).rsqrt())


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
