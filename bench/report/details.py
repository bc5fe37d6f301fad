"""The parts of a board's summary: scores, costs, groups, clusters, curves and Table 1.

A number is None where it is undefined, withheld, or an interval that too few cases cannot give.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Score:
    """A mean over seeds, or a difference of two, with its 95% interval."""

    mean: float | None
    low: float | None = None
    high: float | None = None
    sd: float | None = None
    """Over seeds."""

    @property
    def holds_zero(self) -> bool | None:
        return None if self.low is None or self.high is None else self.low <= 0 <= self.high

    def __neg__(self) -> "Score":
        return Score(*(None if value is None else 0 - value for value in (self.mean, self.high, self.low)))


Scores = dict[str, Score]
"""By the names of `METRICS`. A score that is withheld, or does not apply, is left out."""


@dataclass(frozen=True)
class CostSummary:
    """Seconds for one seed of one fold, but for tuning, which is in all. Speeds are examples a second."""

    encode_seconds: float
    tune_seconds: float
    fit_seconds: float
    predict_seconds: float
    device: str
    peak_megabytes: float | None = None
    alone_seconds: float | None = None
    trained_per_second: float | None = None
    predicted_per_second: float | None = None


@dataclass(frozen=True)
class Group:
    """The scores within one subgroup or subset.

    It has no count of people: a person can be in two groups, so a difference of such counts could be small.
    """

    name: str
    examples: int
    positives: list[int]
    """For each label."""
    models: dict[str, dict[str, float | None]]
    """The MCC and AUROC of each ranked row."""
    best: Scores
    """Of the board's best model."""
    labels: int | None = None
    """How many labels have two classes here, and so are in the averages."""


@dataclass(frozen=True)
class Division:
    """A subgroup column and its groups, or a subset and the one group that it keeps."""

    name: str
    groups: list[Group]


@dataclass(frozen=True)
class ClusterProfile:
    cluster: int
    examples: int
    positives: list[int]


@dataclass(frozen=True)
class Transition:
    source: int
    target: int
    moves: int


@dataclass(frozen=True)
class ClusterSummary:
    """Separation is over all fits. Clusters have no identity across fits, so profiles and moves are the first's."""

    count: int
    scores: dict[str, Score]
    profiles: list[ClusterProfile]
    transitions: list[Transition]


@dataclass(frozen=True)
class Sweep:
    """Weighted counts at rising thresholds from 0, where all are alerted on, as means over seeds.

    ROC, precision-recall and decision curves, and the risks by outcome, all follow from it.
    """

    thresholds: list[float]
    true_alerts: list[float]
    false_alerts: list[float]


@dataclass(frozen=True)
class Alerts:
    """What happens at one threshold. Counts are weighted, and means over seeds."""

    threshold: float | None
    """None for the threshold that each fit chose on validation data."""
    alerts: float
    true_alerts: float
    missed: float
    number_needed: Score
    """The number needed to evaluate: the alerts for each true one."""
    scores: Scores
    people_alerted: Score | None = None
    """In a daily task, the share of people with an alert on any day."""
    lead_hours: Score | None = None
    """In a daily task, the mean time from a stay's first alert to its event."""


@dataclass(frozen=True)
class CalibrationCurve:
    """The smoothed observed rate at each predicted risk, with its 95% interval."""

    risks: list[float]
    observed: list[float]
    low: list[float]
    high: list[float]
    ici: float
    """The integrated calibration index: the examples' mean distance between their risk and the curve."""


@dataclass(frozen=True)
class Curves:
    """How one model behaves on one label, across thresholds."""

    model: str
    label: str
    sweep: Sweep
    alerts: list[Alerts] = field(default_factory=list)
    """At the board's own threshold, and at a few round ones."""
    calibration: CalibrationCurve | None = None


@dataclass(frozen=True)
class SharePoint:
    """One point of a learning curve: a row's scores after learning from a share of the people."""

    share: float
    scores: Scores
    differences: Scores
    """From the scores with all of the people."""


@dataclass(frozen=True)
class Tally:
    examples: int
    positives: list[int]
    """For each label."""


@dataclass(frozen=True)
class SplitSummary:
    """One split's column of Table 1."""

    split: str
    people: int
    total: Tally
    groups: dict[str, dict[str, Tally]]
    """By subgroup column, and then by value."""
