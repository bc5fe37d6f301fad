"""Token vectors from an encoder that is trained with the network."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.utils.arrays import Ints, ranges

from .device import Device
from .tokens import Tokens

GROUP_TOKENS = 1 << 14
"""The most tokens, padding included, in one call of an encoder that reads a batch in groups."""
KEPT_TOKENS = 1 << 15
"""For a larger batch the encoder's activations are computed again in the backward pass, not kept."""
FRUGAL_TOKENS = 1 << 11
"""Replaces `GROUP_TOKENS` after the GPU has run out of memory."""


class TrainableEncoder:
    """Runs the encoder on padded groups of steps of similar length or, in training, in its `packed` form if set."""

    def __init__(self, encoder: nn.Module, device: Device) -> None:
        self.encoder, self.device = encoder, device
        self.learning = False
        self.packed: nn.Module | None = None
        self.group_tokens, self.kept_tokens = GROUP_TOKENS, KEPT_TOKENS

    def fetch(self, steps: Ints) -> NDArray[Any]:
        return steps

    def read(self, fetched: Tensor, tokens: Tokens) -> Tensor:
        learning = self.learning and torch.is_grad_enabled()
        with torch.set_grad_enabled(learning):
            return self.encode(tokens, self.packed if self.learning else None, dropout=learning)

    def encode(self, tokens: Tokens, packed: nn.Module | None, dropout: bool) -> Tensor:
        """[N, width]. Only a packed batch within `kept_tokens` is read without waiting for the device."""
        large = len(tokens.ids) > self.kept_tokens

        def whole(*given: object) -> Tensor:
            # The mode is set again for a recomputation, since a read without gradients may have come between.
            vectors: Tensor = (packed or self.encoder).train(dropout)(*given)
            return vectors

        def call(*given: object) -> Tensor:
            from torch.utils.checkpoint import checkpoint

            recompute = large and torch.is_grad_enabled()
            return checkpoint(whole, *given, use_reentrant=False) if recompute else whole(*given)

        with self.device.autocast():
            if not packed:
                return self._padded(tokens, call).float()
            ids = tokens.ids
            places = torch.arange(len(ids), device=ids.device) - tokens.offsets.index_select(0, tokens.step)
            if not large:
                return call(ids, places, tokens.steps).float()
            offsets = tokens.offsets.cpu().numpy()
            cuts = [*np.unique(offsets[:-1] // self.group_tokens, return_index=True)[1].tolist(), tokens.steps]
            runs = [(slice(offsets[first], offsets[stop]), stop - first) for first, stop in pairwise(cuts)]
            return torch.cat([call(ids[run], places[run], steps) for run, steps in runs]).float()

    def _padded(self, tokens: Tokens, call: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        offsets = tokens.offsets.cpu().numpy()
        lengths = np.diff(offsets)
        groups = length_groups(lengths, self.group_tokens // 4 if self.device.cuda else 0, self.group_tokens)
        parts = []
        for group in groups:
            places = np.arange(lengths[group[0]])
            mask = places < lengths[group, None]
            ids = tokens.ids[self.device.put(np.where(mask, offsets[group, None] + places, 0))]
            vectors = call(ids, self.device.put(mask))
            parts.append(vectors.flatten(0, 1).index_select(0, self.device.put(np.flatnonzero(mask))))
        order = np.concatenate(groups)
        back = np.argsort(ranges(offsets[order], offsets[order + 1]))
        return torch.cat(parts).index_select(0, self.device.put(back))

    def save_memory(self) -> None:
        self.group_tokens, self.kept_tokens = FRUGAL_TOKENS, 0


def length_groups(lengths: Ints, least: int, most: int) -> list[Ints]:
    """Group steps by length, the longest first, with at most `most` padded tokens in a group.

    Once a group has `least` tokens, it also ends before a step that would be more than a quarter padding.
    """
    order = np.argsort(-lengths, kind="stable")
    cuts = [0]
    for place in range(1, len(order)):
        longest = lengths[order[cuts[-1]]]
        size = (place - cuts[-1]) * longest
        if size + longest > most or (size >= least and lengths[order[place]] < 0.75 * longest):
            cuts.append(place)
    return list(np.split(order, cuts[1:]))
