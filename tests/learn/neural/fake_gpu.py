"""Stands in, on a CPU, for what only a GPU has: the capture of a graph, and flash attention's two kernels."""

from contextlib import contextmanager
from itertools import pairwise

import torch
from torch.utils._python_dispatch import TorchDispatchMode

BUCKETED = {"bucketed": True}
WAITING = {"_local_scalar_dense", "nonzero", "masked_select", "_unique2", "repeat_interleave", "equal", "lift_fresh"}
"""Operations that, on a GPU, wait for a value or copy one from the host."""


class Operations(TorchDispatchMode):
    """Lists each operation with its arguments, and a tensor by its shape: all that a graph would fix."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        given = torch.utils._pytree.tree_map_only(torch.Tensor, lambda tensor: tensor.shape, (args, kwargs))
        self.calls.append((operation.overloadpacket.__name__, given))
        return operation(*args, **(kwargs or {}))


class Recorder:
    """A replay does the work again, on whatever the captured tensors now hold. Its calls must never vary."""

    replays = 0

    def warm_up(self, work):
        with Operations() as operations:
            loss = work()
        return loss, not WAITING & {name for name, _ in operations.calls}

    def record(self, work):
        loss, traces = torch.zeros(()), []

        def replay():
            Recorder.replays += 1
            with Operations() as operations:
                loss.copy_(work())
            traces.append(operations.calls)
            assert traces[-1] == traces[0]

        return loss, replay


def _weights(q, k, bounds, longest, causal, scale, left, right):
    """[heads, N, N] in fp32, after the checks of the real kernel and those that it leaves to its caller."""
    assert bounds.dtype == torch.int32 and q.dtype == k.dtype and q.stride(-1) == 1 and not causal
    assert bounds[0] == 0 and bounds[-1] == len(q) and 0 <= bounds.diff().min() <= bounds.diff().max() <= longest
    seen = torch.block_diag(*(torch.ones(stop - start, stop - start) for start, stop in pairwise(bounds.tolist())))
    if left >= 0:
        seen = seen.triu(-left).tril(right)
    return (torch.einsum("ihd,jhd->hij", q.float(), k.float()) * scale).masked_fill(seen == 0, -torch.inf).softmax(2)


@torch.autocast("cpu", enabled=False)
def _forward(q, k, v, bounds, _, longest, __, dropout, causal, debug, *, scale, **window):
    assert v.dtype == q.dtype and not dropout
    weights = _weights(q, k, bounds, longest, causal, scale, window["window_size_left"], window["window_size_right"])
    mixed = torch.einsum("hij,jhd->ihd", weights, v.float())
    return torch.empty_like(q).copy_(mixed), torch.zeros(weights.shape[:2]), *torch.empty(3, 0)


@torch.autocast("cpu", enabled=False)
def _backward(slopes, q, k, v, out, lse, bounds, _, longest, __, dropout, causal, seed, offset, *, scale, **window):
    weights = _weights(q, k, bounds, longest, causal, scale, window["window_size_left"], window["window_size_right"])
    by_weight = torch.einsum("ihd,jhd->hij", slopes.float(), v.float())
    by_score = scale * weights * (by_weight - (by_weight * weights).sum(2, keepdim=True))
    products = (by_score, k), (by_score.mT, q), (weights.mT, slopes)
    return tuple(torch.empty_like(q).copy_(torch.einsum("hij,jhd->ihd", a, b.float())) for a, b in products)


@contextmanager
def flash_kernels():
    """torch's own `varlen_attn`, with its gradient and its compiled form, then runs on a CPU."""
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("_flash_attention_forward", _forward, "CPU")
        library.impl("_flash_attention_backward", _backward, "CPU")
        yield
