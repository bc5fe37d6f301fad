"""What a network is given: distinct steps, and the examples that point into them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .tokens import Tokens, pick

ENCODER = "encoder"
"""The input whose tokens have vectors."""


@dataclass(frozen=True)
class Batch:
    """B examples of up to T steps, oldest first, with padding after the last.

    Encode the S distinct steps once, from `tokens`, and lay them out with `timelines` or `last_step`.
    """

    inputs: Mapping[str, Tokens]
    """The tokens of each input, by the names in the model's card. All have the same S steps."""
    index: Tensor
    """[B, T] each example's steps among the S. Padding repeats its last step."""
    lengths: Tensor
    """[B] the number of steps, at least 1."""
    hours: Tensor
    """[B, T] since the timeline began."""
    gaps: Tensor
    """[B, T] hours since the timeline's previous step, or since it began."""
    window: Tensor
    """[B] hours ahead that the label covers."""
    share: Tensor
    """[B] each example's share of a mean over the batch: 0 for one that is only padding."""
    labels: Tensor | None = None
    """[B, labels]"""
    weights: Tensor | None = None
    """[B, labels] weights of the loss: 0 for an unknown label."""

    @property
    def tokens(self) -> Tokens:
        """Those of the card's first input."""
        return next(iter(self.inputs.values()))

    def with_tokens(self, **changes: Any) -> "Batch":
        """A copy with these fields of every input's tokens replaced. It computes an encoder's vectors afresh."""
        return replace(self, inputs={name: replace(tokens, **changes) for name, tokens in self.inputs.items()})

    def with_vectors(self, vectors: Tensor) -> "Batch":
        """A copy in which the text encoder gives these [N, width]."""
        return replace(self, inputs={**self.inputs, ENCODER: replace(self.inputs[ENCODER], read=lambda _: vectors)})

    @cached_property
    def places(self) -> Tensor:
        """[T] 0, 1, 2, ..."""
        return torch.arange(self.index.shape[1], device=self.index.device)

    @cached_property
    def mask(self) -> Tensor:
        """[B, T] true at an example's own steps."""
        return self.places < self.lengths[:, None]

    def timelines(self, steps: Tensor) -> Tensor:
        """[S, ...] -> [B, T, ...] each example's steps, oldest first."""
        return pick(steps, self.index)

    def newest_first(self, steps: Tensor) -> Tensor:
        """[S, ...] -> [B, T, ...] from each example's last step back to its first, which padding repeats."""
        return pick(steps, self.index.gather(1, (self.lengths[:, None] - 1 - self.places).clamp(min=0)))

    def last_step(self, steps: Tensor) -> Tensor:
        """[S, ...] -> [B, ...] each example's last step."""
        return steps.index_select(0, self.index[:, -1])

    def latest(self, values: Tensor) -> Tensor:
        """[B, T, ...] -> [B, ...] at each example's last step."""
        return self._at(values, self.lengths[:, None] - 1)[:, 0]

    def reverse(self, values: Tensor) -> Tensor:
        """[B, T, ...] with each example's steps in the opposite order. Padding stays at the end."""
        return self._at(values, torch.where(self.mask, self.lengths[:, None] - 1 - self.places, self.places))

    def mean(self, values: Tensor) -> Tensor:
        """[B, ...] -> [...] the mean over examples, without padding. Use it to reduce every loss."""
        return (values.movedim(0, -1) * self.share).sum(-1)

    def step_mean(self, values: Tensor) -> Tensor:
        """[B, T] -> [B] the mean over each example's own steps."""
        return torch.where(self.mask, values, 0).sum(1) / self.lengths

    def cross_entropy(self, logits: Tensor) -> Tensor:
        """Binary cross-entropy of [B, labels] logits, under `weights`: the mean over labels and examples."""
        assert self.labels is not None, "only `fit` is given labels"
        shares = self.share[:, None] / self.labels.shape[1]
        weights = shares if self.weights is None else shares * self.weights
        return functional.binary_cross_entropy_with_logits(logits.float(), self.labels, weights, reduction="sum")

    def _at(self, values: Tensor, places: Tensor) -> Tensor:
        rows = places + values.shape[1] * torch.arange(len(values), device=values.device)[:, None]
        return pick(values.flatten(0, 1), rows)
