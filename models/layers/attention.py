"""Attention weights, and explanations that follow them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn

from bench.core.examples import Examples
from bench.core.model import Explanation
from bench.learn.neural import Batch, NeuralModel


class Attention(nn.Module):
    """A module whose output is attention weights. A network calls it once in a forward pass."""


def softmax_over_steps(scores: Tensor, mask: Tensor) -> Tensor:
    """[B, T, ...] scores -> weights that add up to 1 over the steps of `mask`, or all zero if it has none."""
    return torch.softmax(scores.float().masked_fill(~mask, torch.finfo(torch.float32).min), 1) * mask


@contextmanager
def attention_held(network: nn.Module) -> Iterator[None]:
    """While tokens are faded in, every `Attention` gives the weights that it has for the whole text."""
    held: dict[nn.Module, Tensor] = {}

    @torch.no_grad()
    def read_whole(_: nn.Module, given: tuple[Batch]) -> None:
        held.clear()
        network.forward(given[0].with_tokens(presence=None))

    with ExitStack() as hooks:
        hooks.enter_context(network.register_forward_pre_hook(read_whole))
        for module in network.modules():
            if isinstance(module, Attention):
                hooks.enter_context(module.register_forward_hook(lambda one, _, new: held.setdefault(one, new)))
        yield


class AttentiveModel[Network: nn.Module](NeuralModel[Network]):
    """Explains by integrated gradients, with the attention weights held at those of the prediction.

    Attention weights alone have no sign: a model attends to evidence against a label too.
    """

    def explain(self, examples: Examples, label: int) -> list[Explanation] | None:
        with attention_held(self.network):
            return super().explain(examples, label)
