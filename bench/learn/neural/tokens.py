"""The tokens of a batch's steps, packed end to end so that no work is spent on padding."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional


def pick(values: Tensor, rows: Tensor) -> Tensor:
    """`values[rows]`, with a backward pass that neither sorts nor waits for a GPU."""
    return torch.unflatten(values.index_select(0, rows.flatten()), 0, rows.shape)


@dataclass(frozen=True)
class Tokens:
    """N observations, words or encoder tokens of S distinct steps. A step may have none, except from an encoder."""

    ids: Tensor
    """[N] indices into the vocabulary."""
    step: Tensor
    """[N] the step that each token belongs to."""
    offsets: Tensor
    """[S + 1]: step s has the tokens `offsets[s] .. offsets[s + 1] - 1`."""
    longest: int
    """L: at least 1, and at least the length of every real step."""
    real: Tensor | None = None
    """[S] false for a step that is only padding; None if the batch has no such steps."""
    read: Callable[[Tokens], Tensor] | None = None
    """Gives the text encoder's vectors of these tokens."""
    presence: Tensor | None = None
    """[N] while a prediction is being explained: a factor from 0 to 1 that fades each token in."""
    _vectors: dict[bool, Tensor] = field(default_factory=dict, init=False)

    @property
    def steps(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Tensor:
        return self.offsets.diff()

    @property
    def static_shapes(self) -> bool:
        """Whether layers must keep to fixed shapes and never wait for the device, or may use CPU-only code."""
        return self.real is not None or not self.ids.is_cpu

    @property
    def vectors(self) -> Tensor:
        """[N, width] from the text encoder. An `end-to-end` encoder learns from each loss that reaches it."""
        assert self.read, "only a model with the `encoder` input has vectors"
        learning = torch.is_grad_enabled()
        if learning not in self._vectors:
            self._vectors[learning] = self._present(self.read(self))
        return self._vectors[learning]

    def embed(self, table: nn.Embedding) -> Tensor:
        """[N, D] each token's row of the table."""
        return self._present(table.weight.index_select(0, self.ids))

    def bag(self, table: nn.Embedding, weights: Tensor | None = None) -> Tensor:
        """[S, D] the sum of each step's rows of the table, each times its weight [N]."""
        if self.static_shapes or self.presence is not None:
            return self.sum(self.embed(table), weights)
        return self._bag(self.ids, table.weight, weights)

    def sum(self, values: Tensor, weights: Tensor | None = None) -> Tensor:
        """[N, ...] -> [S, ...] the sum over each step's tokens. Weights [N] go with values [N, D]."""
        values = values.float()
        if values.ndim == 2 and not self.static_shapes:
            return self._bag(torch.arange(len(values)), values, weights)
        if weights is not None:
            values = values * weights[:, None]
        return values.new_zeros(self.steps, *values.shape[1:]).index_add(0, self.step, values)

    def mean(self, values: Tensor) -> Tensor:
        """[N, D] -> [S, D], and zero for an empty step."""
        return self.sum(values) / self.lengths.clamp(min=1)[:, None]

    def softmax(self, scores: Tensor) -> Tensor:
        """[N] or [N, K] -> the same shape: a softmax over each step's tokens."""
        scores = scores.float()
        owner = self.step if scores.ndim == 1 else self.step[:, None].expand_as(scores)
        floor = scores.new_full((self.steps, *scores.shape[1:]), -torch.inf)
        peak = floor.scatter_reduce(0, owner, scores.detach(), "amax")
        odds = (scores - peak.gather(0, owner)).exp()
        return odds / torch.zeros_like(floor).scatter_add(0, owner, odds).gather(0, owner)

    def padded(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """[N, D] -> [S, L, D] with zeros after each step's end, and the mask [S, L] of its tokens."""
        places = torch.arange(self.longest, device=values.device)
        mask = places < self.lengths[:, None]
        rows = torch.where(mask, self.offsets[:-1, None] + places, len(values))
        return pick(functional.pad(values, (0, 0, 0, 1)), rows), mask

    def _bag(self, rows: Tensor, table: Tensor, weights: Tensor | None) -> Tensor:
        weights = None if weights is None else weights.float()
        return functional.embedding_bag(rows, table, self.offsets[:-1], mode="sum", per_sample_weights=weights)

    def _present(self, values: Tensor) -> Tensor:
        return values if self.presence is None else values * self.presence[:, None]
