"""Several GRUs in one pass. On a CPU a small GRU's time goes into calls, not arithmetic, and this makes far fewer."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .recurrent import Recurrence


def side_by_side(grus: Sequence[Recurrence], inputs: Sequence[Tensor]) -> Sequence[Tensor]:
    """The states [B, T, H] of G GRUs of one size, each on its own input [B, T, D]."""
    if not inputs[0].is_cpu:
        return [gru(x) for gru, x in zip(grus, inputs, strict=True)]
    w, u, b_w, b_u = zip(*(gru.cell.parameters() for gru in grus), strict=True)
    with torch.autocast("cpu", enabled=False):
        from_input = [functional.linear(x.float().transpose(0, 1), w[g], b_w[g]) for g, x in enumerate(inputs)]
        stacked = torch.stack(from_input), torch.stack(u), torch.stack(b_u)
        states: Tensor = _Unrolled.apply(*stacked)  # type: ignore[no-untyped-call]
    return states.transpose(1, 2).unbind()


class _Unrolled(torch.autograd.Function):
    """W x + b_w [G, T, B, 3H], U [G, 3H, H] and b_u [G, 3H] -> h [G, T, B, H]. The gates' order is r, z, n."""

    @staticmethod
    def forward(ctx: Any, from_input: Tensor, u: Tensor, b_u: Tensor) -> Tensor:
        size, b_u = u.shape[2], b_u[:, None]
        h = from_input.new_zeros(len(u), from_input.shape[2], size)
        steps: list[tuple[Tensor, ...]] = []
        for x_rz, x_n in zip(*(part.unbind(1) for part in from_input.split(2 * size, -1)), strict=True):
            from_state = torch.baddbmm(b_u, h, u.mT) if steps else b_u.expand(-1, h.shape[1], -1)
            h_rz, h_n = from_state.split(2 * size, -1)
            r, z = (x_rz + h_rz).sigmoid_().chunk(2, -1)
            n = torch.addcmul(x_n, r, h_n).tanh_()
            h = torch.lerp(n, h, z)
            steps.append((h, r, z, n, h_n))
        states, *gates = (torch.stack(each, 1) for each in zip(*steps, strict=True))
        ctx.save_for_backward(u, states, *gates)
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        u, h, r, z, n, h_n = ctx.saved_tensors
        # The slopes of h_t with respect to each gate's argument, for all steps at once.
        by_n = (1 - z) * (1 - n * n)
        by_h_n = by_n * r
        slopes = torch.stack([by_h_n * h_n * (1 - r), (h - n) * (1 - z), by_h_n], -2)
        d_h = d_states.clone(memory_format=torch.contiguous_format)
        d_steps, z_steps, slope_steps = d_h.unbind(1), z.unbind(1), slopes.unbind(1)
        for t in reversed(range(len(d_steps))):
            d_from_state = slope_steps[t].mul_(d_steps[t][:, :, None]).flatten(2)
            if t:
                d_steps[t - 1].add_(torch.baddbmm(d_steps[t] * z_steps[t], d_from_state, u))
        d_from_states = slopes.flatten(3)
        d_u = d_from_states[:, 1:].flatten(1, 2).mT @ h[:, :-1].flatten(1, 2)
        d_b_u = d_from_states.flatten(1, 2).sum(1)
        torch.mul(by_n, d_h, out=slopes[..., 2, :])  # Only n's argument takes the input and the state differently.
        return slopes.flatten(3), d_u, d_b_u
