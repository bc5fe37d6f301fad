"""The contract of a model. Splits, tuning, calibration, thresholds and the clock belong to the harness."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args

from bench.core.errors import UserError, unknown_name

if TYPE_CHECKING:
    from bench.core.examples import Examples, Floats, Ints

Input = Literal["observations", "mentions", "words", "affixes", "encoder"]
Profile = Literal["quick", "full"]
Value = bool | int | float | str
Settings = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class ModelCard:
    """What is known of a model without importing it. A built-in model writes literals only."""

    name: str
    summary: str = ""
    inputs: tuple[Input, ...] = ()
    paper: str = ""
    """`CANTRIP` or `DSPCR`, if that paper proposes it or compares with it."""
    reference: str = ""
    """The publication whose equations it follows."""
    departures: tuple[str, ...] = ()
    """Where it departs from that publication, and why."""
    control: bool = False
    history: bool = False
    """Whether it reads steps before the last."""
    seeded: bool = True
    """False if the seed changes nothing, so that one fit serves for all seeds."""
    weighted: bool = False
    """Whether `fit` weighs its loss by `train.weights()`. If not, it is skipped on unknown or censored labels."""
    ablations: Mapping[str, Mapping[str, Value]] = field(default_factory=dict)
    """Row names, each with its overrides of the tuned settings."""


def check_inputs(card: ModelCard) -> None:
    inputs: Any = card.inputs
    if isinstance(inputs, str):
        raise UserError(
            f"The inputs of '{card.name}' are not a tuple.", f'Write `inputs=("{inputs}",)`, with the comma.'
        )
    for name in inputs:
        if name not in get_args(Input):
            raise unknown_name("input", name, get_args(Input))


@dataclass(frozen=True)
class Setting:
    """A default and, if it is tuned, where to search: `between` two numbers or `among` choices.

    The default is the paper's, and `quick` replaces it in the quick profile. If it and both ends of `between` are
    integers, so is each trial's value. `quick_among` keeps the quick profile's search small.
    """

    default: Value
    quick: Value | None = None
    between: tuple[float, float] | None = None
    log: bool = False
    among: tuple[Value, ...] = ()
    quick_among: tuple[Value, ...] = ()

    def start(self, profile: Profile) -> Value:
        return self.quick if profile == "quick" and self.quick is not None else self.default


@dataclass(frozen=True)
class FitContext:
    seed: int = 0
    device: str = "cpu"
    threads: int = 1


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


class Model(ABC):
    card: ClassVar[ModelCard]
    space: ClassVar[Mapping[str, Setting]] = {}

    def __init__(self, settings: Settings, context: FitContext) -> None:
        self.settings, self.context = settings, context
        self.curve: list[dict[str, float]] = []
        """One entry an epoch, which `fit` may fill: `epoch`, `train_loss`, `valid_loss`, `valid_f1`."""
        self.remarks: list[str] = []
        """What a reader of the run should know of this fit, such as a fast path that it could not take."""

    @classmethod
    def defaults(cls, profile: Profile) -> dict[str, Value]:
        return {name: setting.start(profile) for name, setting in cls.space.items()}

    @abstractmethod
    def fit(self, train: Examples, valid: Examples) -> None:
        """Learn from `train`. `valid` serves only to stop early or to choose."""

    @abstractmethod
    def predict(self, examples: Examples) -> Floats:
        """[examples, labels] logits."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what was learned into an empty folder: no pickle, and no training row or note."""

    @abstractmethod
    def load(self, folder: Path, examples: Examples) -> None:
        """Read what `save` wrote. `examples` has no labels; it shows the vocabulary and encoder in use."""

    def clusters(self, examples: Examples) -> Clusters | None:
        return None

    def explain(self, examples: Examples, label: int) -> list[Explanation] | None:
        return None
