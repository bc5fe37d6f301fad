"""A model under test, with the fits and predictions that the checks share."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit

from bench.core.examples import Examples
from bench.core.features import what_is_read
from bench.core.model import FitContext, Model, Settings
from bench.learn.contracts.cohort import Planted
from bench.learn.contracts.data import PlantedSplits, planted
from bench.utils.arrays import Floats
from bench.utils.cache import Cache

FP32_TOLERANCE = 1e-5
BF16_TOLERANCE = 0.02
"""The largest change of a probability that counts as none. A GPU computes in bfloat16."""

IRREGULAR = Planted(("last", "first", "none", "none"), train=40, valid=12, test=90, steps=7, irregular=True)


class Breach(AssertionError):
    """A model broke its contract."""


def require(holds: object, breach: str) -> None:
    if not holds:
        raise Breach(breach)


@dataclass
class Subject:
    """A model under test. It has the quick profile's defaults, with `settings` in place of any of them."""

    model_class: type[Model]
    cache: Cache
    context: FitContext = field(default_factory=FitContext)
    settings: Settings = field(default_factory=dict)
    encoder: Path | None = None
    """The folder of a text encoder. By default a tiny one is built."""
    llm: Path | None = None
    """The same for an instruction model."""

    def learns_from(self, kind: str) -> bool:
        """Whether it can learn from `notes`, or from `structured` data.

        A control reads neither, and the answers of an instruction model with random weights mean nothing.
        """
        card = self.model_class.card
        if card.control or (card.inputs == ("llm_logits",) and self.llm is None):
            return False
        return (what_is_read(card.all_inputs) or "notes") in (kind, "both")

    def data(self, design: Planted, inputs: Iterable[str] | None = None) -> PlantedSplits:
        """The examples of a design, by default with all of the model's inputs, the optional ones too."""
        inputs = self.model_class.card.all_inputs if inputs is None else inputs
        return planted(inputs, self.cache, design, self.encoder, llm=self.llm)

    def new(self, seed: int | None = None) -> Model:
        context = self.context if seed is None else replace(self.context, seed=seed)
        return self.model_class({**self.model_class.defaults("quick"), **self.settings}, context)

    def fit(self, data: PlantedSplits, seed: int | None = None) -> Model:
        model = self.new(seed)
        model.fit(data.train, data.valid)
        return model

    @cached_property
    def irregular(self) -> PlantedSplits:
        return self.data(IRREGULAR)

    @cached_property
    def fitted(self) -> Model:
        return self.fit(self.irregular)

    @cached_property
    def logits(self) -> Floats:
        return checked_logits(self.fitted, self.irregular.test)

    def unchanged(self, before: Floats, after: Floats, by: str) -> str:
        """Require two sets of logits to give the same risks. `by` names what differed between them."""
        tolerance = FP32_TOLERANCE if self.context.device == "cpu" else BF16_TOLERANCE
        change = np.abs(expit(before.astype(float)) - expit(after.astype(float))).max()
        require(change <= tolerance, f"A risk changed by {change:.2g} with {by}; {tolerance:g} is allowed.")
        return f"largest change {change:.1g}"


def checked_logits(model: Model, examples: Examples) -> Floats:
    logits = model.predict(examples.unlabelled())
    require(isinstance(logits, np.ndarray), f"`predict` gave a {type(logits).__name__}, not a NumPy array.")
    require(logits.shape == examples.y.shape, f"`predict` gave the shape {logits.shape}, not {examples.y.shape}.")
    require(np.isfinite(logits).all(), "`predict` gave a logit that is NaN or infinite.")
    return logits
