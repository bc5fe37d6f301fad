"""Dropout that costs little on a CPU, where `bernoulli_` takes several times as long as drawing uniform numbers."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        if self.training and input.is_cpu and 0 < self.p < 1:
            return input * torch.rand(input.shape).ge_(self.p).div_(1 - self.p)
        return super().forward(input)
