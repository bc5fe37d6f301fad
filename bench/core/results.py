"""A leaderboard as the scorer and the reports read it: what it is of, the true labels, and its rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bench.core.features import Reads
from bench.core.predictions import Predictions
from bench.core.privacy import MIN_PATIENTS
from bench.utils.arrays import Floats, Ints

MIN_CASES = 5
"""Unless some label has this many people in each class, a board gives no interval and no verdict."""


@dataclass(frozen=True)
class RowFold:
    """What a row chose in one fold, and the keys under which the store keeps what it learned there."""

    fits: tuple[str, ...] = ()
    """A key for each seed."""
    settings: dict[str, Any] = field(default_factory=dict)
    study: str = ""
    featurisers: dict[str, str] = field(default_factory=dict)
    """A key for each input."""


@dataclass(frozen=True)
class RowShare:
    """A row's fits on a share of the people, for its learning curve."""

    share: float
    folds: tuple[RowFold, ...]


@dataclass(frozen=True)
class Row:
    """One line of a board. It has this form from the store's manifest to the page."""

    model: str
    status: Literal["ok", "failed", "skipped"] = "ok"
    reason: str = ""
    """Why it failed or was skipped, with no note text, id or path."""
    control: bool = False
    ablation_of: str | None = None
    reads: Reads | None = None
    """None if it reads neither, as a control does, or if that is not known."""
    trained_here: bool = True
    """False for scores that were made elsewhere."""
    members: tuple[str, ...] = ()
    """The rows that an ensemble chooses among."""
    folds: tuple[RowFold, ...] = ()
    target: str = ""
    """The model's class, as the registry loads it. It may be a local path."""
    timing: str = ""
    """The key of the fit that `--timing` made."""
    shares: tuple[RowShare, ...] = ()
    """The fits that `--learning-curve` made."""
    rules: str = ""
    """The key of the text rules that it was trained under."""
    encoder_hash: str = ""
    variant: str = ""
    """Which of the run's several encoders or language models it reads. Its name then ends in `@` and this."""
    flags: tuple[tuple[str, str], ...] = ()
    """The options, with their values, that make this row and do not change the board."""
    min_people: int = MIN_PATIENTS
    """The fewest people behind any term that it may have learned."""

    @property
    def family(self) -> str:
        """Its name without its variant."""
        return self.model.removesuffix(f"@{self.variant}")

    @property
    def reads_structured(self) -> bool:
        return self.reads in ("structured", "both")

    @property
    def fit_keys(self) -> list[str]:
        return [key for fold in self.folds for key in fold.fits]

    def public(self) -> "Row":
        """The row without its local path and its keys, so that it may be published."""
        folds = tuple(RowFold(settings=fold.settings) for fold in self.folds)
        return replace(self, folds=folds, target="", timing="", shares=(), rules="", encoder_hash="")


@dataclass(frozen=True)
class GroundTruth:
    """The examples that a board scores, fold after fold."""

    labels: NDArray[np.int8]
    """[examples, labels]"""
    person: Ints
    """A number for each person: the unit of resampling and of counting."""
    timeline: Ints
    step: Ints
    """The example's last step, which orders the examples of a timeline."""
    fold: Ints
    weights: Floats | None = None
    """[examples, labels] label weights: 0 is unknown or censored. None if every weight is 1."""
    subgroups: Mapping[str, NDArray[np.str_]] = field(default_factory=dict)
    subsets: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    """For each rescoring on part of the examples, which stay in."""
    true_risk: Floats | None = None
    """[examples, labels] probabilities, known only for synthetic data."""
    hours_to_event: Floats | None = None
    """In a task that is scored every day, from each prediction to its stay's event. NaN if there is none."""


@dataclass(frozen=True)
class Count:
    """A number of visits, and of the patients that they belong to. Both are None where they are withheld."""

    visits: int | None
    patients: int | None


@dataclass(frozen=True, kw_only=True)
class BoardMetadata:
    """What a board's rows have in common. It holds no local path."""

    dataset: str
    task: str
    task_summary: str = ""
    """From the task's card. Boards of release 0.2.0 have none."""
    protocol: str
    profile: str
    variant: str = ""
    """How it differs from the profile's defaults, as in `trials-15`; empty if it does not."""
    source_kind: str
    synthetic: bool = False
    split: Literal["valid", "test"] = "test"
    """`valid` under `--validation-only`."""
    label_names: tuple[str, ...]
    forecast: bool
    encoder: str = ""
    """Empty if no row uses one."""
    encoder_mode: str = ""
    terminology: str = ""
    trials: int = 0
    seeds: int = 1
    flow: Mapping[str, Count]
    """What each rule removed, in order."""
    included: Count
    remarks: tuple[str, ...]
    version: str
    hardware: str = ""
    command: str = ""
    folds: int = 1
    split_by: str | None = None
    """The subgroup column whose groups are held out whole."""
    trained_on: str = ""
    """On the board of an external validation, the dataset that its models were trained on."""
    unused_rows: Mapping[str, int | None] = field(default_factory=dict)
    """Rows of the source that were dropped or not understood, by cause. None where the number is withheld."""
    public: bool = False
    """Whether the data is public, so that nothing need be withheld."""
    daily: bool = False
    """Whether each admission is scored at every midnight."""
    classes: tuple[str, ...] = ()
    """The labels that are the classes of one column, of which each example has one."""
    horizon: float | None = None
    """The days within which the labels' events happen, where that is stated."""
    threshold: float | None = None
    """The user's clinical threshold. Without it each fit uses the one that it chose on validation data."""
    rank_by: str = "mcc"
    content_id: str = ""
    origin_id: str = ""
    """Short hashes of the data and of where it lies. Two boards are of one dataset if either is equal."""

    @property
    def protected(self) -> bool:
        """Whether its patients are real and its data is not public, so that small groups are withheld."""
        return not (self.synthetic or self.public)

    @property
    def location_parts(self) -> tuple[str, str, str]:
        return self.dataset, "-".join(part for part in (self.protocol, self.profile, self.variant) if part), self.task

    @property
    def location(self) -> str:
        """The board's path among the leaderboards, without a suffix."""
        return "/".join(self.location_parts)


@dataclass(frozen=True)
class Board:
    metadata: BoardMetadata
    truth: GroundTruth
    rows: tuple[Row, ...]
    predictions: Mapping[str, Predictions]
    """Of each finished row, by its name."""
    validation: "Board | None" = None
    """The same rows on each fold's validation examples, for choices that must not see a test label."""
    training: GroundTruth | None = None
    """The training examples of a board with one fold, for Table 1. None if the store lacks them."""
