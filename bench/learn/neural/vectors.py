"""Where a batch's token vectors come from: the disk, the device's memory, or an encoder that is being trained."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.core.examples import Encoded, Ints, ranges

from .device import Device
from .tokens import Tokens

UPLOAD_STEPS = 256
GROUP_TOKENS = 1 << 14
"""The most tokens, padding included, in one call of an encoder."""
KEPT_TOKENS = 1 << 15
"""For a larger batch the encoder's activations are computed again in the backward pass, not kept."""


class Streamed:
    """Frozen vectors, which travel with each batch. `fetch` runs on the host, and `read` on the device."""

    def __init__(self, encoded: Encoded) -> None:
        self.encoded = encoded

    def fetch(self, steps: Ints) -> NDArray[Any]:
        return self.encoded.vectors(steps)

    def read(self, fetched: Tensor, tokens: Tokens) -> Tensor:
        return fetched.float()


class Resident:
    """Frozen vectors of the given sorted steps, copied to the device once."""

    def __init__(self, encoded: Encoded, steps: Ints, device: Device) -> None:
        self.steps = steps
        self.offsets = np.append(0, np.cumsum(encoded.tokens.lengths(steps)))
        self.vectors = torch.empty(int(self.offsets[-1]), encoded.width, dtype=torch.float16, device=device.place)
        for first in range(0, len(steps), UPLOAD_STEPS):
            part = device.stage(encoded.vectors(steps[first : first + UPLOAD_STEPS]))
            self.vectors[self.offsets[first] :][: len(part)] = part

    def fetch(self, steps: Ints) -> NDArray[Any]:
        places = np.searchsorted(self.steps, steps)
        return ranges(self.offsets[places], self.offsets[places + 1])

    def read(self, fetched: Tensor, tokens: Tokens) -> Tensor:
        return self.vectors.index_select(0, fetched).float()


class Tuned:
    """Vectors from an encoder that is trained with the network. It reads steps of like length together."""

    def __init__(self, encoder: nn.Module, device: Device) -> None:
        self.encoder, self.device = encoder, device
        self.learning = False

    def fetch(self, steps: Ints) -> NDArray[Any]:
        return steps

    def read(self, fetched: Tensor, tokens: Tokens) -> Tensor:
        learning = self.learning and torch.is_grad_enabled()
        self.encoder.train(learning)
        offsets = tokens.offsets.cpu().numpy()
        lengths = np.diff(offsets)
        groups = length_groups(lengths, least=GROUP_TOKENS // 4 if self.device.cuda else 0)
        parts = []
        with torch.set_grad_enabled(learning), self.device.autocast():
            for group in groups:
                places = np.arange(lengths[group[0]])
                mask = places < lengths[group, None]
                ids = tokens.ids[self.device.put(np.where(mask, offsets[group, None] + places, 0))]
                vectors = self._encode(ids, self.device.put(mask), recompute=learning and offsets[-1] > KEPT_TOKENS)
                parts.append(vectors.flatten(0, 1).index_select(0, self.device.put(np.flatnonzero(mask))))
            order = np.concatenate(groups)
            back = np.argsort(ranges(offsets[order], offsets[order + 1]))
            return torch.cat(parts).index_select(0, self.device.put(back)).float()

    def _encode(self, ids: Tensor, mask: Tensor, recompute: bool) -> Tensor:
        from torch.utils.checkpoint import checkpoint

        vectors: Tensor = (
            checkpoint(self.encoder, ids, mask, use_reentrant=False) if recompute else self.encoder(ids, mask)
        )
        return vectors


def length_groups(lengths: Ints, least: int) -> list[Ints]:
    """Steps from the longest down. A group of `least` tokens ends where a step would be a quarter padding."""
    order = np.argsort(-lengths, kind="stable")
    cuts = [0]
    for place in range(1, len(order)):
        longest = lengths[order[cuts[-1]]]
        size = (place - cuts[-1]) * longest
        if size + longest > GROUP_TOKENS or (size >= least and lengths[order[place]] < 0.75 * longest):
            cuts.append(place)
    return np.split(order, cuts[1:])


Source = Streamed | Resident | Tuned
