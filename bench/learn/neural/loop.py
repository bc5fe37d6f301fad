"""The training loop: phases of epochs, each ending at its best epoch on validation."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import nn

from bench.core.errors import TrainingError
from bench.core.model import Settings
from bench.utils.progress import progress

from .loader import BatchLoader
from .optimiser import Optimiser, ParameterGroup
from .order import training_batches
from .packing import pack
from .spec import Phase
from .train_step import TrainStep
from .validation import validate

CHECK_EVERY = 200
"""Batches between checks that the loss is finite. Each check waits for the device."""
STILL_IMPROVING = "It was still improving on validation data when it reached its limit of epochs."
"""Said if the best epoch is in the last tenth of a phase that did not stop early."""


@dataclass
class Loop:
    network: nn.Module
    train: BatchLoader
    valid: BatchLoader
    settings: Settings
    random: np.random.Generator
    curve: list[dict[str, float]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.trainable = self.train.trainable
        if self.trainable and self.train.device.bucketed:
            self.remarks += pack(self.trainable, self.train)

    def run(self, phase: Phase, number: int) -> None:
        self.set_eval()
        if phase.set_up:
            with torch.no_grad():
                phase.set_up(self.train.collect)
        if not phase.updates:
            return
        optimisers = [self._optimiser([p for p in u.parameters if p.requires_grad]) for u in phase.updates]
        updates = list(zip(phase.updates, optimisers, strict=True))
        step = TrainStep(updates, self.train, self.settings["batch_size"], self._remark)
        if self.train.device.bucketed:
            step.use_graphs(self.network)
        epochs = self.settings["epochs"] if phase.epochs is None else phase.epochs
        weights = [
            *self.network.state_dict().values(),
            *(self.trainable.encoder.parameters() if self.trainable else ()),
        ]
        best, best_weights, waited = (-math.inf, -math.inf), None, 0
        with progress("Training", epochs) as advance:
            for _ in range(epochs):
                self.set_train({id(p) for optimiser in optimisers for p in optimiser.parameters})
                entry = {"epoch": len(self.curve) + 1, "phase": number, "train_loss": self._epoch(step, advance)}
                self.set_eval()
                self.curve.append(entry)
                if not len(self.valid.examples):
                    continue
                scores, merit = validate(self.valid, phase.logits or self.network, phase.stop_on)
                _check(scores["valid_loss"])
                entry |= scores
                waited += 1
                if merit > best:
                    best, best_weights, waited = merit, [weight.detach().clone() for weight in weights], 0
                if 0 < self.settings["patience"] <= waited:
                    break
        if best_weights and waited < min(self.settings["patience"], epochs / 10) and not phase.stop_on:
            self._remark(STILL_IMPROVING)
        if best_weights is not None:
            for weight, value in zip(weights, best_weights, strict=True):
                weight.detach().copy_(value)

    def _epoch(self, step: TrainStep, advance: Callable[[float], None]) -> float:
        batches = training_batches(self.train.examples, self.settings["batch_size"], self.random)
        total = torch.zeros((), device=self.train.device.place)
        for count, rows in enumerate(batches, 1):
            total += step(self.train.arrays(rows))
            advance(1 / len(batches))
            if count % CHECK_EVERY == 0:
                _check(total.item())
        return _check(total.item() / len(batches))

    def _optimiser(self, parameters: list[nn.Parameter]) -> Optimiser:
        """AdamW, with no weight decay on biases and scales."""
        rate, decay = self.settings["learning_rate"], self.settings["weight_decay"]
        groups = [ParameterGroup(parameters, rate)]
        if decay:
            matrices, others = [p for p in parameters if p.ndim > 1], [p for p in parameters if p.ndim <= 1]
            groups = [ParameterGroup(matrices, rate, decay), ParameterGroup(others, rate)]
        if self.trainable:
            encoder = [p for p in self.trainable.encoder.parameters() if p.requires_grad]
            groups.append(ParameterGroup(encoder, self.settings["encoder_learning_rate"]))
        return Optimiser(groups)

    def set_train(self, trained: set[int]) -> None:
        """Training mode, except for modules that the phase does not train: those stay in evaluation mode."""
        self.network.train()
        for module in self.network.modules():
            own = {id(p) for p in module.parameters() if p.requires_grad}
            if isinstance(module, nn.RNNBase):
                module.train()  # Otherwise cuDNN lets no gradient through.
            elif own and not own & trained:
                module.eval()
        if self.trainable:
            self.trainable.learning = True

    def set_eval(self) -> None:
        self.network.eval()
        if self.trainable:
            self.trainable.learning = False

    def _remark(self, remark: str) -> None:
        if remark not in self.remarks:
            self.remarks.append(remark)


def _check(loss: float) -> float:
    if not math.isfinite(loss):
        raise TrainingError("The loss became NaN or infinite. Try a lower `learning_rate`.")
    return loss
