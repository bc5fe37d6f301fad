"""The `Model` contract for a PyTorch network."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from bench.core.errors import UserError
from bench.core.examples import Examples
from bench.core.inputs import Terms
from bench.core.model import Explanation, FitContext, Model, ModelCard, Settings
from bench.utils.arrays import Floats
from bench.utils.serialise import read_json

from .batch import ENCODER
from .device import Device
from .explain import explain
from .limits import affordable_batch_size, affordable_epochs, history_limit, longest
from .loader import BatchLoader, TokenInput
from .loop import Loop
from .precision import recurrences_in_fp32
from .spec import BatchFunction, Phase, Shape, Update, training_space
from .trainable import TrainableEncoder
from .vectors import ResidentVectors, StreamedVectors, VectorSource


class NeuralModel[Network: nn.Module](Model):
    """A subclass gives a `card` and `build`, and the common loop does the rest. `Model` lists the arguments."""

    space = training_space()
    network: Network
    shape: Shape
    encoder: nn.Module | None = None
    """The text encoder, if it is trained with the network."""
    most_steps: int | None = None
    """How many of an example's latest steps it reads. A fit from release 0.2.0 has None, and reads all."""

    _declared_card: ClassVar[ModelCard | None] = None

    def __init_subclass__(cls, **given: object) -> None:
        """The default loss reads label weights, so a model that keeps it need not say so in its card."""
        super().__init_subclass__(**given)
        cls._declared_card = card = vars(cls).get("card", cls._declared_card)
        if isinstance(card, ModelCard):
            default_loss = cls.phases is NeuralModel.phases and cls.fit is NeuralModel.fit
            cls.card = replace(card, weighted=card.weighted or default_loss)

    def __init__(self, settings: Settings, context: FitContext) -> None:
        loop_defaults = {name: setting.default for name, setting in training_space().items()}
        # A stored fit lacks any setting that was added since.
        super().__init__({**loop_defaults, **self.defaults("full"), **settings}, context)
        if not self.card.inputs:
            raise UserError(
                f"The neural model '{self.card.name}' declares no input.",
                'Give its card at least one, as in inputs=("words",).',
            )
        self.device = Device.of(context)

    @abstractmethod
    def build(self, shape: Shape) -> Network:
        """Make a new network.

        Args:
            shape: The sizes of the inputs and the labels.

        Returns:
            A module that maps a `Batch` to [B, labels] logits. All that it learns must be in its `state_dict`.
        """

    def phases(self, network: Network) -> Sequence[Phase]:
        """Say how to train. By default, all parameters descend the cross-entropy.

        Args:
            network: What `build` returned.

        Returns:
            The phases, in order.
        """
        return [Phase([Update(network.parameters(), lambda batch: batch.cross_entropy(network(batch)))])]

    def fit(self, train: Examples, valid: Examples) -> None:
        self.most_steps = history_limit(self.settings, train, valid)
        self._keep_to_budget(train)
        with self.device.working(), torch.random.fork_rng([self.device.place] if self.device.cuda else []):
            torch.manual_seed(self.context.seed)
            self._build_for(train, train.log_odds().tolist())
            train_loader, valid_loader = (self._loader(examples, often=True) for examples in (train, valid))
            loop = Loop(
                self.network, train_loader, valid_loader, self.settings, np.random.default_rng(self.context.seed)
            )
            with recurrences_in_fp32(self.network, self.device.place) if self.device.mixed else nullcontext():
                for number, phase in enumerate(self.phases(self.network), 1):
                    loop.run(phase, number)
        self.curve, self.remarks = loop.curve, loop.remarks + self.device.remarks
        if self.reads_history() and longest(train, valid) > self.most_steps:
            self.remarks.append(f"It reads only the last {self.most_steps} steps of an example, and some have more.")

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
        unread = (self._steps_read(examples).start - examples.start).tolist()
        return [
            Explanation(np.pad(one.steps, (count, 0)), [{} for _ in range(count)] + one.terms)
            for one, count in zip(found, unread, strict=True)
        ]

    def save(self, folder: Path) -> None:
        weights = {name: value.cpu().contiguous().clone() for name, value in self._modules().state_dict().items()}
        (folder / "weights.safetensors").write_bytes(save(weights))
        staged = {"encoder": self._staged} if self._staged else {}
        stored = {"log_odds": self.shape.log_odds, "most_steps": self.most_steps}
        (folder / "labels.json").write_text(json.dumps(stored | staged))

    def load(self, folder: Path, examples: Examples) -> None:
        stored = read_json(folder / "labels.json")
        self.most_steps = stored.get("most_steps")
        with self.device.working(), torch.random.fork_rng([]):
            self._build_for(examples, stored["log_odds"])
            self._modules().load_state_dict(load_file(folder / "weights.safetensors"))
        if stored.get("encoder", "") != self._staged:
            raise UserError(
                f"The encoder that '{self.card.name}' was trained on was since fine-tuned again, to other weights.",
                "Restore the store from a backup, or run again with a new --out.",
            )

    def _keep_to_budget(self, train: Examples) -> None:
        steps = self._steps_read(train).step_rows()
        tokens = sum(int(self._terms(train, name).lengths(steps).sum()) for name in self.card.inputs)
        size = affordable_batch_size(self.settings, len(train), tokens)
        self.settings = {**self.settings, "epochs": affordable_epochs(self.settings, len(train)), "batch_size": size}

    def _build_for(self, examples: Examples, log_odds: list[float]) -> None:
        encoded = examples.steps.encoded if ENCODER in self.card.inputs else None
        self._staged: str = getattr(encoded, "digest", "")
        sizes = {name: max(1, len(self._terms(examples, name).vocabulary)) for name in self.card.inputs}
        self.shape = Shape(sizes[self.card.inputs[0]], encoded.width if encoded else 0, tuple(log_odds), sizes)
        self.network = self.build(self.shape)
        self.encoder = encoded.trainable() if encoded else None
        self._modules().to(self.device.place).eval()

    def _modules(self) -> nn.Module:
        return nn.ModuleDict({"network": self.network} | ({} if self.encoder is None else {"encoder": self.encoder}))

    def _terms(self, examples: Examples, name: str) -> Terms:
        terms = examples.steps.encoded.tokens if name == ENCODER else examples.inputs[name]
        if not isinstance(terms, Terms):
            raise UserError(
                f"The neural model '{self.card.name}' declares the input '{name}', which has no tokens to batch.",
                "Give its card `words` or `encoder`, or derive it from bench.core.model.Model.",
            )
        return terms

    def _steps_read(self, examples: Examples) -> Examples:
        most = self.most_steps if self.reads_history() else 1
        return replace(examples, start=np.maximum(examples.start, examples.stop - most)) if most else examples

    def _loader(self, examples: Examples, often: bool = False) -> BatchLoader:
        examples = self._steps_read(examples)
        inputs = {
            name: TokenInput(self._terms(examples, name), self._vectors(examples, often) if name == ENCODER else None)
            for name in self.card.inputs
        }
        return BatchLoader(examples, inputs, self.device)

    def _vectors(self, examples: Examples, often: bool) -> VectorSource:
        """Frozen vectors that will be read `often` move to the device, if they fit."""
        if self.encoder is not None:
            return TrainableEncoder(self.encoder, self.device)
        encoded = examples.steps.encoded
        if often and (spare := self.device.spare_bytes()):
            steps = examples.step_rows()
            if 2 * encoded.width * encoded.tokens.lengths(steps).sum() <= spare:
                with suppress(torch.OutOfMemoryError):  # Another worker may have taken the memory since.
                    return ResidentVectors(encoded, steps, self.device)
        return StreamedVectors(encoded)
