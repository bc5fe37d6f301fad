"""Several GRUs in one pass.

On a CPU a small GRU's time goes into calls and padding. This skips the padding and makes few calls, which go to NumPy
because they cost less there.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from bench.core.examples import Floats, Ints
from bench.learn.neural import Batch

from .recurrent import Recurrence


def side_by_side(grus: Sequence[Recurrence], inputs: Sequence[Tensor], batch: Batch | None = None) -> Sequence[Tensor]:
    """The states [B, T, H] of G GRUs of one size, each on its own input [B, T, D].

    With a `batch`, the timelines are its examples', one or a few in a row for each, and states at padding mean nothing.
    """
    if not inputs[0].is_cpu or (batch and batch.tokens.static_shapes):
        return [gru(x) for gru, x in zip(grus, inputs, strict=True)]
    count, times = inputs[0].shape[:2]
    lengths = batch.lengths.numpy() if batch else np.array([times])
    packing = _Packing(lengths.repeat(count // len(lengths)), times)
    tensors = (each for gru, x in zip(grus, inputs, strict=True) for each in (x.float(), *gru.cell.all_weights[0]))
    states: Sequence[Tensor] = _Unrolled.apply(packing, *tensors)  # type: ignore[no-untyped-call]
    return states


class _Packing:
    """The N real cells of [B, T] in order of time. Longer timelines come first, so those that go on are a prefix."""

    def __init__(self, lengths: Ints, times: int) -> None:
        order = (-lengths).argsort(kind="stable")
        time, rank = (np.arange(times)[:, None] < lengths[order]).nonzero()
        self.shape, self.cells = (len(lengths), times), (order[rank], time)
        edges = [0, *np.bincount(time).cumsum().tolist()]
        self.now = [slice(*pair) for pair in pairwise(edges)]
        """The cells of each time."""
        self.before = [None] + [slice(a.start, a.start + b.stop - b.start) for a, b in pairwise(self.now)]
        """The cells that those follow."""

    def pack(self, values: Tensor) -> Floats:
        return values.numpy()[self.cells]

    def unpack(self, values: Floats) -> Tensor:
        padded = np.zeros((*self.shape, values.shape[1]), np.float32)
        padded[self.cells] = values
        return torch.from_numpy(padded)


class _Unrolled(torch.autograd.Function):
    """Each GRU's x, W, U, b_w and b_u -> each one's h. A gate, like h, is [N, G, H]; their order is r, z, n."""

    @staticmethod
    @np.errstate(all="ignore")  # The loop reports a loss that is not finite.
    def forward(ctx: Any, packing: _Packing, *tensors: Tensor) -> tuple[Tensor, ...]:
        x = [packing.pack(each) for each in tensors[::5]]
        w, u, b_w, b_u = ([each.numpy() for each in tensors[at::5]] for at in (1, 2, 3, 4))
        count, cells, size = len(x), len(x[0]), u[0].shape[1]
        gates, from_state = np.empty((2, 3, cells, count, size), np.float32)
        h, earlier = np.empty((2, cells, count, size), np.float32)
        b_w, b_u = np.array([b_w, b_u]).reshape(2, 1, count, 3, size).transpose(0, 3, 1, 2, 4).copy()
        for g in range(count):
            np.matmul(x[g], w[g].reshape(3, size, -1).mT, out=gates[:, :, g])
        gates += b_w
        u_by_gate = [each.reshape(3, size, size).mT for each in u]
        for now, before in zip(packing.now, packing.before, strict=True):
            rz, n, state, last = gates[:2, now], gates[2, now], from_state[:, now], earlier[now]
            if before:
                last[:] = h[before]
                for g in range(count):
                    np.matmul(last[:, g], u_by_gate[g], out=state[:, :, g])
                state += b_u
            else:
                state[:], last[:] = b_u, 0
            rz += state[:2]
            torch.from_numpy(rz).sigmoid_()
            np.tanh(n + rz[0] * state[2], out=n)
            np.add(n, rz[1] * (last - n), out=h[now])
        ctx.saved = packing, x, w, u, h, earlier, *gates, from_state[2]
        return tuple(packing.unpack(h[:, g]) for g in range(count))

    @staticmethod
    @once_differentiable
    @np.errstate(all="ignore")
    def backward(ctx: Any, *d_states: Tensor) -> tuple[Tensor | None, ...]:
        packing, x, w, u, h, earlier, r, z, n, h_n = ctx.saved
        cells, count, size = h.shape
        d_h, slopes = np.empty_like(h), np.empty((cells, count, 3, size), np.float32)
        for g, each in enumerate(d_states):
            d_h[:, g] = packing.pack(each)
        # The slopes of h_t with respect to each gate's argument, for all steps at once.
        fresh = 1 - z
        by_n = fresh * (1 - n * n)
        slopes[:, :, 2] = by_h_n = by_n * r
        slopes[:, :, 0], slopes[:, :, 1] = by_h_n * h_n * (1 - r), (h - n) * fresh
        d_gates = slopes.reshape(cells, count, -1).swapaxes(0, 1)
        for now, before in zip(packing.now[::-1], packing.before[::-1], strict=True):
            slopes[now] *= d_h[now, :, None]
            if before:
                through_gates = np.empty_like(d_h[now])
                for g in range(count):
                    np.matmul(d_gates[g, now], u[g], out=through_gates[:, g])
                d_h[before] += d_h[now] * z[now] + through_gates
        later, ones = packing.now[0].stop, np.ones(cells, np.float32)
        d_u, d_b_u = d_gates[:, later:].mT @ earlier[later:].swapaxes(0, 1), ones @ d_gates
        slopes[:, :, 2] = by_n * d_h  # Only n's argument takes the input and the state differently.
        found: list[Tensor | None] = [None]
        for g, d in enumerate(d_gates):
            found += [packing.unpack(d @ w[g]), *map(torch.from_numpy, (d.T @ x[g], d_u[g], ones @ d, d_b_u[g]))]
        return tuple(found)
