"""What a model is given: examples that point into the features of shared steps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import nn

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]


def offsets_of(lengths: Ints) -> Ints:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def ranges(start: Ints, stop: Ints) -> Ints:
    """`start[i] .. stop[i] - 1` for every i, end to end."""
    lengths = stop - start
    return np.repeat(stop - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


def patient_folds(patient: Ints, count: int) -> Ints:
    """A fold below `count` for each example, the same for all of a patient's."""
    patients, place = np.unique(patient, return_inverse=True)
    return np.random.default_rng(0).permutation(len(patients))[place] % count


@dataclass(frozen=True)
class Terms:
    """The terms of each step: step i has `ids[offsets[i]:offsets[i + 1]]`, which may be none."""

    ids: NDArray[np.int32]
    offsets: Ints
    vocabulary: tuple[str, ...]
    """The term of each id. No id is reserved for padding, and terms outside it are left out."""

    def lengths(self, steps: Ints) -> Ints:
        return self.offsets[steps + 1] - self.offsets[steps]

    def positions(self, steps: Ints) -> Ints:
        """Where these steps' terms lie in `ids`, step after step."""
        return ranges(self.offsets[steps], self.offsets[steps + 1])


@dataclass(frozen=True)
class Mentions(Terms):
    """Every mention in reading order, affirmed or not, with arrays that run beside `ids`."""

    flags: NDArray[np.uint8]
    """Bits of `bench.text.Flag`."""
    numbers: Floats
    """The number that follows the term, or NaN."""


class Encoded(Protocol):
    """The steps as a text encoder reads them."""

    @property
    def tokens(self) -> Terms:
        """Each step's tokens: at least one, with a long step's chunks end to end."""

    @property
    def width(self) -> int: ...

    def vectors(self, steps: Ints) -> NDArray[np.float16]:
        """[tokens, width] from the frozen encoder, in the order of `tokens.positions(steps)`."""

    def trainable(self) -> nn.Module | None:
        """In `end-to-end` mode a fresh copy of the encoder: (ids, mask) [steps, length] -> [steps, length, width]."""


@dataclass(frozen=True)
class Steps:
    """Features of every step of a cohort. An input that the model did not declare cannot be read."""

    hours: Floats
    """Since the timeline began."""
    gaps: Floats
    """Hours since the timeline's previous step, or since it began."""
    characters: Ints
    inputs: dict[str, Terms | Encoded]

    def _terms(self, name: str) -> Terms:
        terms = self.inputs[name]
        assert isinstance(terms, Terms)
        return terms

    @property
    def observations(self) -> Terms:
        """A step's distinct kept observations."""
        return self._terms("observations")

    @property
    def words(self) -> Terms:
        """A step's lower-case words in reading order."""
        return self._terms("words")

    @property
    def affixes(self) -> Terms:
        """The distinct beginnings, endings and stems of a step's words, as `carci-`, `-oma` and `-nephr-`."""
        return self._terms("affixes")

    @property
    def mentions(self) -> Mentions:
        mentions = self.inputs["mentions"]
        assert isinstance(mentions, Mentions)
        return mentions

    @property
    def encoded(self) -> Encoded:
        encoded = self.inputs["encoder"]
        assert not isinstance(encoded, Terms)
        return encoded


@dataclass(frozen=True)
class Examples:
    """Example i reads the steps `start[i] .. stop[i] - 1`. A model learns only from its training steps."""

    steps: Steps
    start: Ints
    stop: Ints
    window: Floats
    patient: Ints
    """A number for each patient, not their id."""
    labels: NDArray[np.int8] | None = None
    """[examples, labels]; removed before `predict`."""
    class_weights: bool = False
    label_weights: Floats | None = None
    """[examples, labels]: 0 where a label is unknown. None if every weight is 1; removed with the labels."""

    def __len__(self) -> int:
        return len(self.start)

    @property
    def last(self) -> Ints:
        return self.stop - 1

    @property
    def y(self) -> NDArray[np.int8]:
        assert self.labels is not None, "only `fit` is given labels"
        return self.labels

    def step_rows(self) -> Ints:
        """The distinct steps that these examples read, in order."""
        return np.unique(ranges(self.start, self.stop))

    def weights(self) -> Floats:
        """[examples, labels] weights of the loss: 1, or with class weights the majority's size over the class's."""
        if not self.class_weights:
            return np.ones(self.y.shape, np.float32)
        positives = self.y.sum(0)
        negatives = len(self) - positives
        weights = np.maximum(positives, negatives) / np.where(self.y, positives, negatives)
        return np.asarray(weights, np.float32)

    def log_odds(self) -> Floats:
        """The logit of each label's weighted rate, with half an example of each class added so that it is finite."""
        weights = self.weights()
        return np.asarray(
            np.log(((weights * self.y).sum(0) + 0.5) / ((weights * (1 - self.y)).sum(0) + 0.5)), np.float32
        )

    def take(self, rows: Ints) -> Examples:
        return replace(
            self,
            start=self.start[rows],
            stop=self.stop[rows],
            window=self.window[rows],
            patient=self.patient[rows],
            labels=None if self.labels is None else self.labels[rows],
            label_weights=None if self.label_weights is None else self.label_weights[rows],
        )

    def unlabelled(self) -> Examples:
        return replace(self, labels=None, label_weights=None)
