"""Fused AdamW with clipping, through torch's functional form: `torch.optim.AdamW` would import the compiler."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

CLIP = 1.0
"""The largest norm of all gradients together."""


@dataclass(frozen=True)
class ParameterGroup:
    parameters: Sequence[nn.Parameter]
    rate: float
    decay: float = 0.0


def _divisor(gradients: list[Tensor], static_shapes: bool) -> Tensor | None:
    """The number that gradients are divided by to clip them. On a CPU it is None if they need no clipping."""
    if static_shapes:
        return (nn.utils.get_total_norm(gradients) / CLIP).clamp(min=1)
    norm = sum(float(np.vdot(each, each)) for each in map(Tensor.numpy, gradients)) ** 0.5
    return None if norm <= CLIP else torch.tensor(norm / CLIP)


class Optimiser:
    """AdamW whose state is allocated up front on the parameters' device, so that a CUDA graph can capture a step."""

    def __init__(self, groups: Sequence[ParameterGroup]) -> None:
        self.groups = groups
        self.parameters = [parameter for group in groups for parameter in group.parameters]
        self.state = {id(p): (torch.zeros_like(p), torch.zeros_like(p), p.new_zeros(())) for p in self.parameters}

    def step(self, loss: Tensor, l1: Sequence[tuple[nn.Parameter, float]] = (), static_shapes: bool = True) -> None:
        """One step. A parameter that the loss does not reach is left as it is."""
        try:
            torch.autograd.backward(loss, inputs=self.parameters)
            with torch.no_grad():
                for parameter, weight in l1:
                    if parameter.grad is not None:
                        parameter.grad.add_(parameter.sign(), alpha=weight)
                divisor = _divisor([p.grad for p in self.parameters if p.grad is not None], static_shapes)
                for group in self.groups:
                    self._move(group, divisor)
        finally:  # Also after a failed capture, whose gradients hold nothing.
            for parameter in self.parameters:
                parameter.grad = None

    def _move(self, group: ParameterGroup, divisor: Tensor | None) -> None:
        rows = [(p, p.grad, *self.state[id(p)]) for p in group.parameters if p.grad is not None]
        if not rows:
            return
        parameters, gradients, means, squares, steps = map(list, zip(*rows, strict=True))
        adam(
            parameters,
            gradients,
            means,
            squares,
            [],
            steps,
            fused=True,
            grad_scale=divisor,
            decoupled_weight_decay=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=group.rate,
            weight_decay=group.decay,
            eps=1e-8,
            maximize=False,
        )
