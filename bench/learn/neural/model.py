"""The `Model` contract for a PyTorch network."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from bench.core.errors import UserError
from bench.core.examples import Examples, Floats, Terms
from bench.core.model import Explanation, FitContext, Model, Settings
from bench.utils.cache import read_json

from .device import Device
from .explain import explain
from .loader import BatchLoader
from .loop import Loop
from .precision import recurrences_in_fp32
from .spec import BatchFunction, Phase, Shape, Update, training_space
from .trainable import TrainableEncoder
from .vectors import ResidentVectors, StreamedVectors, VectorSource

Network = TypeVar("Network", bound=nn.Module)


class NeuralModel(Model, Generic[Network]):
    """Give it a card with one input, and `build`. A network maps a `Batch` to [B, labels] logits."""

    space = training_space()
    network: Network
    shape: Shape
    encoder: nn.Module | None = None
    """The text encoder, if it is trained with the network."""

    def __init__(self, settings: Settings, context: FitContext) -> None:
        loop_defaults = {name: setting.default for name, setting in training_space().items()}
        super().__init__({**loop_defaults, **settings}, context)
        if len(self.card.inputs) != 1:
            raise UserError(
                f"The neural model '{self.card.name}' declares {len(self.card.inputs)} inputs.",
                'Give its card exactly one, as in inputs=("words",).',
            )
        self.device = Device.of(context)

    @abstractmethod
    def build(self, shape: Shape) -> Network:
        """A new network. All that it learns must be in its `state_dict`."""

    def phases(self, network: Network) -> Sequence[Phase]:
        return [Phase([Update(network.parameters(), lambda batch: batch.cross_entropy(network(batch)))])]

    def reads_history(self) -> bool:
        """If not, a batch holds only each example's last step."""
        return self.card.history

    def fit(self, train: Examples, valid: Examples) -> None:
        with self.device.working(), torch.random.fork_rng([self.device.place] if self.device.cuda else []):
            torch.manual_seed(self.context.seed)
            self._make(train, train.log_odds().tolist())
            train_loader, valid_loader = (self._loader(examples, often=True) for examples in (train, valid))
            loop = Loop(
                self.network, train_loader, valid_loader, self.settings, np.random.default_rng(self.context.seed)
            )
            with recurrences_in_fp32(self.network, self.device.place) if self.device.mixed else nullcontext():
                for number, phase in enumerate(self.phases(self.network), 1):
                    loop.run(phase, number)
        self.curve, self.remarks = loop.curve, loop.remarks + self.device.remarks

    def collect(self, function: BatchFunction, examples: Examples) -> Tensor:
        """A function's [B, ...] values for these examples, on the CPU, without dropout or gradients."""
        with self.device.working():
            return self._loader(examples).collect(function).cpu()

    def predict(self, examples: Examples) -> Floats:
        if not len(examples):
            return np.zeros((0, self.shape.labels), np.float32)
        return self.collect(self.network, examples).float().numpy()

    def explain(self, examples: Examples, label: int) -> list[Explanation] | None:
        with self.device.working():
            found = explain(self.network, self._loader(examples), label)
        if found is None:
            return None
        unread = (self._cut(examples).start - examples.start).tolist()
        return [
            Explanation(np.pad(one.steps, (count, 0)), [{} for _ in range(count)] + one.terms)
            for one, count in zip(found, unread, strict=True)
        ]

    def save(self, folder: Path) -> None:
        weights = {name: value.cpu().contiguous().clone() for name, value in self._parts().state_dict().items()}
        (folder / "weights.safetensors").write_bytes(save(weights))
        staged = {"encoder": self._staged} if self._staged else {}
        (folder / "labels.json").write_text(json.dumps({"log_odds": self.shape.log_odds} | staged))

    def load(self, folder: Path, examples: Examples) -> None:
        stored = read_json(folder / "labels.json")
        with self.device.working(), torch.random.fork_rng([]):
            self._make(examples, stored["log_odds"])
            self._parts().load_state_dict(load_file(folder / "weights.safetensors"))
        if stored.get("encoder", self._staged) != self._staged:
            raise UserError(
                f"The encoder that '{self.card.name}' was trained on was since fine-tuned again, to other weights.",
                "Restore the store from a backup, or run again with a new --out.",
            )

    def _make(self, examples: Examples, log_odds: list[float]) -> None:
        encoded = examples.steps.encoded if self.card.inputs == ("encoder",) else None
        self._staged: str = getattr(encoded, "digest", "")
        vocabulary = max(1, len(self._terms(examples).vocabulary))
        self.shape = Shape(vocabulary, encoded.width if encoded else 0, tuple(log_odds))
        self.network = self.build(self.shape)
        self.encoder = encoded.trainable() if encoded else None
        self._parts().to(self.device.place).eval()

    def _parts(self) -> nn.Module:
        return nn.ModuleDict({"network": self.network} | ({} if self.encoder is None else {"encoder": self.encoder}))

    def _terms(self, examples: Examples) -> Terms:
        given = examples.steps.inputs[self.card.inputs[0]]
        return given if isinstance(given, Terms) else given.tokens

    def _cut(self, examples: Examples) -> Examples:
        return examples if self.reads_history() else replace(examples, start=examples.last)

    def _loader(self, examples: Examples, often: bool = False) -> BatchLoader:
        """Frozen vectors that will be read `often` move to the device, if they fit."""
        examples, terms = self._cut(examples), self._terms(examples)
        source: VectorSource | None = None
        if self.encoder is not None:
            source = TrainableEncoder(self.encoder, self.device)
        elif self.shape.width:
            source = StreamedVectors(examples.steps.encoded)
            if often and (spare := self.device.spare_bytes()):
                steps = examples.step_rows()
                if 2 * self.shape.width * terms.lengths(steps).sum() <= spare:
                    with suppress(torch.OutOfMemoryError):  # Another worker may have taken the memory since.
                        source = ResidentVectors(examples.steps.encoded, steps, self.device)
        return BatchLoader(examples, terms, source, self.device)
