"""How a model tells the loop what to train: phases of ordered updates, and the loop's own settings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bench.core.model import Setting

if TYPE_CHECKING:
    from torch import Tensor, nn

    from .batch import Batch

BatchFunction = Callable[["Batch"], "Tensor"]
Collect = Callable[[BatchFunction], "Tensor"]
"""Applies a function, batch -> [B, ...], to every training example, without dropout or gradients."""


@dataclass(frozen=True)
class Shape:
    """What a network's sizes depend on."""

    vocabulary: int
    """The number of rows that an embedding table for the first input needs."""
    width: int
    """Of the text encoder's vectors; 0 without one."""
    log_odds: tuple[float, ...]
    """Of each label in the training examples, under the loss's weights: a good first bias for the output."""
    vocabularies: Mapping[str, int] = field(default_factory=dict)
    """`vocabulary` for each input, by name."""

    @property
    def labels(self) -> int:
        return len(self.log_odds)


@dataclass(frozen=True)
class Update:
    """One step of AdamW on each batch.

    Args:
        parameters: The network's parameters that it moves.
        loss: A function from a batch to a scalar.
        l1: Pairs of a parameter and the weight of its L1 penalty. The penalty is added to the gradient, which is far
            cheaper than adding it to the loss.
    """

    parameters: Iterable[nn.Parameter]
    loss: BatchFunction
    l1: Sequence[tuple[nn.Parameter, float]] = ()


@dataclass(frozen=True)
class Phase:
    """A stage of training. It ends with the weights of its best epoch on validation data.

    Args:
        updates: Each batch gets these in order. Each has its own optimiser.
        set_up: Runs first, without gradients, and is given a `Collect`. A phase with no updates does nothing else.
        epochs: Replaces the `epochs` setting.
        logits: The predictions to validate, if they are not yet the network's own.
        stop_on: A loss to stop on, for a phase that does not learn the labels. Otherwise it stops on macro AUROC.
    """

    updates: Sequence[Update] = ()
    set_up: Callable[[Collect], None] | None = None
    epochs: int | None = None
    logits: BatchFunction | None = None
    stop_on: BatchFunction | None = None


def training_space(**changes: Setting) -> dict[str, Setting]:
    """The `space` of a neural model.

    Args:
        **changes: The model's own settings, and replacements for those of the loop: `epochs`, `budget`,
            `patience`, `batch_size`, `learning_rate`, `encoder_learning_rate`, `weight_decay` and `history_limit`.

    Returns:
        The loop's settings with those changes.
    """
    return {
        "epochs": Setting(50, quick=12),
        "budget": Setting(0, quick=20_000),
        "patience": Setting(8, quick=4),
        "batch_size": Setting(32),
        "learning_rate": Setting(1e-3, quick=5e-3, between=(3e-4, 1e-2), log=True),
        "encoder_learning_rate": Setting(1e-5, quick=2e-4),
        "weight_decay": Setting(0.0),
        "history_limit": Setting(256),
    } | changes
