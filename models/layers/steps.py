"""One vector for each step, from its words or from a text encoder's tokens: `Tokens` -> [S, size]."""

from torch import Tensor, nn

from bench.core.model import Setting, Settings
from bench.learn.neural import Shape, Tokens

from .bag import BagOfWords
from .basic import StepNorm
from .pooling import AttentivePooling

POOLING = {"pooling": Setting(384, quick=8)}
"""The width of the attention over an encoder's tokens, as in `dspcr`."""


class PooledTokens(nn.Module):
    """DSPCR's own step encoder, so that a baseline differs from it only in what follows."""

    def __init__(self, shape: Shape, attention: int, size: int) -> None:
        super().__init__()
        self.pooling, self.norm = AttentivePooling(shape.width, attention, size), StepNorm(size)

    def forward(self, tokens: Tokens) -> Tensor:
        vectors: Tensor = self.norm(self.pooling(tokens), tokens.real)
        return vectors


def step_encoder(shape: Shape, settings: Settings, size: int) -> nn.Module:
    return PooledTokens(shape, settings["pooling"], size) if shape.width else BagOfWords(shape, size)
