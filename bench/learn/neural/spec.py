"""How a model tells the loop what to train: phases of ordered updates, and the loop's own settings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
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
    """The number of rows that an embedding table needs."""
    width: int
    """Of the text encoder's vectors; 0 without one."""
    log_odds: tuple[float, ...]
    """Of each label in the training examples, under any class weights: a good first bias for the output."""

    @property
    def labels(self) -> int:
        return len(self.log_odds)


@dataclass(frozen=True)
class Update:
    """One step of Adam that moves these parameters, and no others of the network, down this loss."""

    parameters: Iterable[nn.Parameter]
    loss: BatchFunction
    l1: Sequence[tuple[nn.Parameter, float]] = ()
    """Adds each parameter's L1 norm, times its number, to the loss: straight to the gradient, which is far cheaper."""


@dataclass(frozen=True)
class Phase:
    """Epochs in which each batch gets the updates in order. The phase ends at its best epoch on validation."""

    updates: Sequence[Update] = ()
    set_up: Callable[[Collect], None] | None = None
    """Runs first, without gradients. A phase with no updates does nothing else."""
    epochs: int | None = None
    """None: the `epochs` setting."""
    logits: BatchFunction | None = None
    """This phase's predictions, if they are not yet the network's own."""
    stop_on: BatchFunction | None = None
    """A loss to stop on, for a phase that does not learn the labels. Otherwise it stops on macro AUROC."""


def training_space(**changes: Setting) -> dict[str, Setting]:
    """The settings that the loop reads, with a model's changes and additions."""
    return {
        "epochs": Setting(50, quick=12),
        "patience": Setting(8, quick=4),
        "batch_size": Setting(32),
        "learning_rate": Setting(1e-3, quick=5e-3, between=(3e-4, 1e-2), log=True),
        "encoder_learning_rate": Setting(1e-5, quick=2e-4),
        "weight_decay": Setting(0.0),
    } | changes
