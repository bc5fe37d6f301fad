"""What a model is given: examples, each of which reads a range of steps, and the features of those steps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from bench.core.inputs import Encoded, Input, Matrix, Mentions, Ngrams, StepVectors, Terms, Texts, WordVectors
from bench.utils.arrays import Floats, Ints, covered

if TYPE_CHECKING:
    from scipy.sparse import csr_array

OUTCOMES = ("labels", "label_weights", "days", "events")
"""The fields of `Examples` that only `fit` is given."""


def patient_folds(patient: Ints, count: int) -> Ints:
    """A fold below `count` for each example, the same for all of a patient's."""
    patients, place = np.unique(patient, return_inverse=True)
    return np.random.default_rng(0).permutation(len(patients))[place] % count


@dataclass(frozen=True)
class Steps:
    """Features of every step of a cohort. An input that the model did not declare cannot be read."""

    hours: Floats
    """Since the timeline began."""
    gaps: Floats
    """Hours since the timeline's previous step, or since it began."""
    characters: Ints
    """The length of each step's text."""
    inputs: dict[str, Input]
    """By the names in the model's card. The properties below give the same, with their types."""

    def _input[Kind: Terms | Texts | StepVectors | WordVectors | Matrix](self, name: str, kind: type[Kind]) -> Kind:
        features = self.inputs[name]
        assert isinstance(features, kind)
        return features

    @property
    def observations(self) -> Terms:
        """A step's distinct concepts that are affirmed, current and the patient's own."""
        return self._input("observations", Terms)

    @property
    def words(self) -> Terms:
        """A step's lower-case words in reading order."""
        return self._input("words", Terms)

    @property
    def word_vectors(self) -> WordVectors:
        """The word2vec vectors of `words`, from the training notes."""
        return self._input("word_vectors", WordVectors)

    @property
    def affixes(self) -> Terms:
        """The distinct beginnings, endings and stems of a step's words, as `carci-`, `-oma` and `-nephr-`."""
        return self._input("affixes", Terms)

    @property
    def mentions(self) -> Mentions:
        return self._input("mentions", Mentions)

    @property
    def ngrams(self) -> Ngrams:
        return cast(Ngrams, self.inputs["ngrams"])

    @property
    def text(self) -> Texts:
        return self._input("text", Texts)

    @property
    def embeddings(self) -> StepVectors:
        """Each step's embedding by the text encoder, pooled as that encoder's makers intend."""
        return self._input("embeddings", StepVectors)

    @property
    def llm_logits(self) -> StepVectors:
        """For each step and label, the log-odds that an instruction model answers yes to the label's question."""
        return self._input("llm_logits", StepVectors)

    @property
    def encoded(self) -> Encoded:
        return cast(Encoded, self.inputs["encoder"])


@dataclass(frozen=True)
class Examples:
    """Example i reads the steps `start[i] .. stop[i] - 1`. A model learns only from its training steps."""

    steps: Steps
    start: Ints
    stop: Ints
    window: Floats
    """Hours ahead that the label covers."""
    patient: Ints
    """A number for each person, not their id."""
    labels: NDArray[np.int8] | None = None
    """[examples, labels]; removed before `predict`. Where a label's weight is 0, its value means nothing."""
    class_weights: bool = False
    """Whether the loss should weigh the two classes of a label alike."""
    label_weights: Floats | None = None
    """[examples, labels]: 0 where a label is unknown. None if every weight is 1; removed with the labels."""
    taken: Ints | None = None
    """The positions in the cohort that `take` chose. None for the whole cohort; see `rows`."""
    days: NDArray[np.float64] | None = None
    """[examples, labels]: of a censored outcome, the days to the event or to the last follow-up; otherwise NaN. None
    if no label is censored; removed with the labels."""
    events: NDArray[np.int8] | None = None
    """[examples, labels]: 1 where `days` ended in the event, however late; removed with the labels."""

    def __len__(self) -> int:
        return len(self.start)

    @property
    def rows(self) -> Ints:
        """Each example's position in the cohort, which is its row in an input that has one for each example."""
        return np.arange(len(self)) if self.taken is None else self.taken

    @property
    def inputs(self) -> dict[str, Input]:
        """The inputs that the model declared, by name."""
        return self.steps.inputs

    @property
    def structured(self) -> csr_array:
        """[examples, columns]: summaries of the values and codes that each example may know.

        What was not recorded has no entry. A measurement is a centred score of its rank, and a plain code is 1, so the
        matrix suits a linear model and trees alike. `structured_columns` names the columns.
        """
        return self.steps._input("structured", Matrix).take(self.rows)

    @property
    def structured_columns(self) -> tuple[str, ...]:
        return self.steps._input("structured", Matrix).columns

    @property
    def last(self) -> Ints:
        """Each example's last step."""
        return self.stop - 1

    @property
    def y(self) -> NDArray[np.int8]:
        assert self.labels is not None, "only `fit` is given labels"
        return self.labels

    def step_rows(self) -> Ints:
        """The distinct steps that these examples read, in order."""
        return covered(self.start, self.stop)

    def sample_weights(self) -> Floats:
        """[examples, labels]: the label weights, or ones. Rates and the choice of features are weighed by these."""
        return np.ones(self.y.shape, np.float32) if self.label_weights is None else self.label_weights

    def weights(self) -> Floats:
        """[examples, labels] weights of the loss: the label weights, times any class weights.

        A class's weight is the size of the larger class over its own size. Sizes are sums of label weights.
        """
        weights = self.sample_weights()
        if not self.class_weights:
            return weights
        positives, negatives = ((weights * member).sum(0, dtype=float) for member in (self.y, 1 - self.y))
        own = np.where(self.y, positives, negatives)
        return np.asarray(weights * np.maximum(positives, negatives) / np.where(own > 0, own, 1), np.float32)

    def log_odds(self) -> Floats:
        """The logit of each label's rate under `weights`. Half an example of each class keeps it finite."""
        weights = self.weights()
        return np.asarray(
            np.log(((weights * self.y).sum(0) + 0.5) / ((weights * (1 - self.y)).sum(0) + 0.5)), np.float32
        )

    def take(self, rows: Ints) -> Examples:
        """Some of these examples, in the given order."""
        names = ("start", "stop", "window", "patient", *OUTCOMES)
        chosen: dict[str, Any] = {name: own[rows] for name in names if (own := getattr(self, name)) is not None}
        return replace(self, **chosen, taken=self.rows[rows])

    def unlabelled(self) -> Examples:
        removed: dict[str, Any] = dict.fromkeys(OUTCOMES)
        return replace(self, **removed)
