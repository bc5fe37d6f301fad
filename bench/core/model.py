"""The contract of a model. Splits, tuning, calibration, thresholds and timing belong to the harness."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from bench.core.errors import UserError, unknown_name
from bench.core.features import FEATURISERS, Profile, missing_data
from bench.core.privacy import MIN_PATIENTS

if TYPE_CHECKING:
    from bench.core.examples import Examples
    from bench.core.traits import TrainingLayout
    from bench.utils.arrays import Floats, Ints

Value = bool | int | float | str
Settings = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class ModelCard:
    """A model's description. A built-in model's holds only literals, so that it can be read without an import.

    Args:
        name: Its name on the command line and on leaderboards.
        summary: One line for `list`.
        inputs: Any number of the names in `bench.core.features.FEATURISERS`, such as `words` or `structured`.
        optional_inputs: Further inputs, each of which it is given only where the data has it. `examples.inputs` shows
            which. Where it would be given no input at all, the model is skipped.
        paper: `CANTRIP` or `DSPCR`, if that paper proposes it or compares with it.
        reference: The publication whose equations it follows.
        departures: Where it departs from that publication, and why.
        control: Whether it is a control, which reads no word and shows what a score is worth.
        history: Whether it reads steps before the last.
        seeded: False if the seed changes nothing, so that one fit serves for all seeds.
        weighted: Whether `fit` weighs each label by `train.weights()`. If not, the model is skipped on a task with
            unknown or censored labels.
        main: Whether `--model all` includes it.
        cross_fits: Whether `fit` needs no validation examples, and fills `cross_fitted`. It then learns from
            training and validation examples together, wherever they are alike.
        libraries: Modules that `fit` imports and that may not be installed. Without one, the model is skipped.
        ablations: Further rows, by name, each with its overrides of the tuned settings.
        ablation_summaries: What each of them removes or changes, in words. Without one a board names the settings.
    """

    name: str
    summary: str = ""
    inputs: tuple[str, ...] = ()
    optional_inputs: tuple[str, ...] = ()
    paper: str = ""
    reference: str = ""
    departures: tuple[str, ...] = ()
    control: bool = False
    history: bool = False
    seeded: bool = True
    weighted: bool = False
    main: bool = True
    cross_fits: bool = False
    libraries: tuple[str, ...] = ()
    ablations: Mapping[str, Mapping[str, Value]] = field(default_factory=dict)
    ablation_summaries: Mapping[str, str] = field(default_factory=dict)

    @property
    def all_inputs(self) -> tuple[str, ...]:
        return (*self.inputs, *self.optional_inputs)

    def on(self, layout: TrainingLayout | None) -> ModelCard:
        """The card with the `inputs` that it reads of a cohort. Without a layout, or if none is there, all are."""
        present = [name for name in self.optional_inputs if not (layout and missing_data([name], layout))]
        return replace(self, inputs=(*self.inputs, *present) or self.all_inputs, optional_inputs=())


def check_inputs(card: ModelCard) -> None:
    for argument in ("inputs", "optional_inputs"):
        if isinstance(inputs := getattr(card, argument), str):
            raise UserError(
                f"The inputs of '{card.name}' are not a tuple.", f'Write `{argument}=("{inputs}",)`, with the comma.'
            )
    for name in card.all_inputs:
        if name not in FEATURISERS:
            raise unknown_name("input", name, FEATURISERS)


@dataclass(frozen=True)
class Setting:
    """A hyperparameter: its default and, if it is tuned, where to search.

    Args:
        default: The value of the first trial. A built-in model's is its paper's.
        quick: Replaces `default` in the quick profile.
        between: The lowest and highest value to try. If they and `default` are integers, so is each trial's value.
        log: Whether `between` is searched on a logarithmic scale.
        among: The values to try, in place of `between`.
        quick_among: The values to try in the quick profile, in place of `between` or `among`.
        early: Its values in the trials that come right after the first, before any is drawn at random. In those
            trials, a setting that gives no value keeps its default.
    """

    default: Value
    quick: Value | None = None
    between: tuple[float, float] | None = None
    log: bool = False
    among: tuple[Value, ...] = ()
    quick_among: tuple[Value, ...] = ()
    early: tuple[Value, ...] = ()

    def start(self, profile: Profile) -> Value:
        return self.quick if profile == "quick" and self.quick is not None else self.default


@dataclass(frozen=True)
class FitContext:
    """The seed of a fit, the device that it runs on (`cpu` or `cuda`), and the threads that it may use."""

    seed: int = 0
    device: str = "cpu"
    threads: int = 1
    min_people: int = MIN_PATIENTS
    """A term of the data may be used only if so many training people have it. `export` fits again with 11."""


@dataclass(frozen=True)
class Clusters:
    """For each example's last step: its cluster among `count`, and its point in the clustered space."""

    assignment: Ints
    embedding: Floats
    count: int


@dataclass(frozen=True)
class Explanation:
    """What drove one example's risk of one label. A larger weight means more influence toward the label."""

    steps: Floats
    """A weight for each of the example's steps."""
    terms: list[dict[str, float]]
    """For each of those steps, its terms' weights."""
    structured: dict[str, float] = field(default_factory=dict)
    """The weights of the example's columns of structured data, by their names."""


class Model(ABC):
    """A subclass gives its `card`, the `space` of its hyperparameters, and `fit`, `predict`, `save` and `load`.

    Args:
        settings: A value for each name in `space`.
        context: The seed, device and threads.
    """

    card: ClassVar[ModelCard]
    space: ClassVar[Mapping[str, Setting]] = {}

    def __init__(self, settings: Settings, context: FitContext) -> None:
        self.settings, self.context = settings, context
        self.curve: list[dict[str, float]] = []
        """For each epoch, `fit` may add `epoch`, `train_loss`, `valid_loss`, `valid_f1` and `valid_micro_f1`."""
        self.remarks: list[str] = []
        """What a reader of the run should know of this fit, such as a fast path that it could not take."""
        self.cross_fitted: Floats | None = None
        """If the card says `cross_fits`: logits [examples, labels] of the examples that `fit` learned from, each from
        a fit that did not see its person."""

    @classmethod
    def defaults(cls, profile: Profile) -> dict[str, Value]:
        return {name: setting.start(profile) for name, setting in cls.space.items()}

    def reads_history(self) -> bool:
        """Whether, with these settings, it reads steps before an example's last."""
        return self.card.history

    @abstractmethod
    def fit(self, train: Examples, valid: Examples) -> None:
        """Learn the labels.

        Args:
            train: The examples to learn from, with their labels `y` and the loss's `weights()`.
            valid: Labelled examples that serve only to stop early or to choose. There may be none.
        """

    @abstractmethod
    def predict(self, examples: Examples) -> Floats:
        """Score examples, each without regard to the others.

        Args:
            examples: Examples without labels.

        Returns:
            Logits of shape [examples, labels]. The harness calibrates them.
        """

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what was learned. `export` shares it, so write no pickle, training row or note.

        Args:
            folder: An empty folder.
        """

    @abstractmethod
    def load(self, folder: Path, examples: Examples) -> None:
        """Read what `save` wrote.

        Args:
            folder: The folder that `save` filled.
            examples: Examples without labels, which show the vocabulary and the encoder in use.
        """

    def clusters(self, examples: Examples) -> Clusters | None:
        """The cluster of each example, if the model has clusters."""
        return None

    def explain(self, examples: Examples, label: int) -> list[Explanation] | None:
        """Say what drove each risk.

        Args:
            examples: Examples without labels.
            label: The label's column.

        Returns:
            One explanation for each example, or None if the model gives none.
        """
        return None
