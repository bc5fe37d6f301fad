"""A board's aggregates, from which every table, figure and page is made. This is also the layout of its JSON."""

from dataclasses import dataclass, field

from bench.core.results import BoardMetadata, Row
from bench.report.details import (
    Alerts,
    ClusterSummary,
    CostSummary,
    Curves,
    Division,
    Score,
    Scores,
    SharePoint,
    SplitSummary,
)

FORMAT = 2
"""The version of this layout."""


@dataclass(frozen=True)
class RowSummary:
    row: Row
    """Without its path and keys."""
    seeds: int = 0
    remarks: list[str] = field(default_factory=list)
    cost: CostSummary | None = None
    scores: Scores = field(default_factory=dict)
    """Macro averages over the labels. Empty if the row did not finish."""
    each_label: dict[str, list[float | None]] = field(default_factory=dict)
    """Each score's mean for each of the summary's labels."""
    alerts: Alerts | None = None
    """At the board's threshold, where there is one label."""
    rank: int | None = None
    differences: dict[str, Scores] = field(default_factory=dict)
    """By the other row's name: from each row that stands above this one or, for an ablation, from its full model."""
    tied: bool | None = None
    """Whether the interval of its difference from its reference row holds 0. None if there is no verdict."""
    gain: Score | None = None
    """AUROC above that of the structured-only row that is best on validation data."""
    clusters: ClusterSummary | None = None
    epochs: dict[str, list[float]] = field(default_factory=dict)
    """Validation `f1` (macro) and `micro_f1` after each epoch."""
    learning_curve: list[SharePoint] = field(default_factory=list)

    @property
    def model(self) -> str:
        return self.row.model

    def mean(self, name: str) -> float | None:
        return self.scores[name].mean if name in self.scores else None


@dataclass(frozen=True)
class LabelSummary:
    name: str
    positives: int
    defined: bool
    """Whether it has two classes. If not, it leaves the macro averages."""
    cases: int | None = None
    """The people in its rarer class."""
    unknown: int | None = 0
    """The examples whose label is unknown or censored."""
    rate: float | None = None
    """The weighted share of positives."""
    best: Scores = field(default_factory=dict)
    """The scores of the board's best model."""
    people_needed: dict[str, int] = field(default_factory=dict)
    """By score, the test set that would give the best model an interval of the width in `WANTED_WIDTHS`."""


WANTED_WIDTHS = {"auroc": 0.1, "oe_ratio": 0.2, "calibration_slope": 0.3, "net_benefit": 0.2}
"""That of the net benefit is as a share of the label's rate."""


@dataclass(frozen=True)
class Gain:
    """What the notes add to structured data. Both sides are chosen on validation data, so each names a row a fold."""

    models: list[str]
    baselines: list[str]
    combined: bool
    """Whether `models` read both. If no row does, they are the best that read the notes alone."""
    auroc: Score
    baseline_auroc: Score
    difference: Score


@dataclass(frozen=True)
class BestPossible:
    """The scores of the true risk, which only synthetic data has."""

    scores: Scores
    gap: Scores
    """The best model's scores less these."""


@dataclass(frozen=True)
class Summary:
    metadata: BoardMetadata
    rows: list[RowSummary]
    """The ranking from best to worst, then the ablations and the rows that did not finish."""
    examples: int | None = None
    """All that were tested, the censored included."""
    people: int | None = None
    labels: list[LabelSummary] = field(default_factory=list)
    withheld_labels: list[str] = field(default_factory=list)
    enough: bool = False
    """Whether there are cases enough for intervals and verdicts."""
    best: str | None = None
    """The first row that is no control or, if all are, the first."""
    gain: Gain | None = None
    best_possible: BestPossible | None = None
    subgroups: list[Division] = field(default_factory=list)
    subsets: list[Division] = field(default_factory=list)
    curves: list[Curves] = field(default_factory=list)
    table_one: list[SplitSummary] = field(default_factory=list)
    format: int = FORMAT
    public: "Summary | None" = None
    """What may be published of this summary. None if this is already that."""

    @property
    def ranked(self) -> list[RowSummary]:
        return [row for row in self.rows if row.rank]

    @property
    def scored_labels(self) -> int:
        """How many labels the macro averages are over."""
        return sum(label.defined for label in self.labels)

    def row(self, model: str | None) -> RowSummary | None:
        return next((row for row in self.rows if row.model == model), None)

    def reference(self, row: RowSummary) -> RowSummary | None:
        """The row that its verdict is against: the leader or, for an ablation, its full model."""
        return self.ranked[0] if row.rank else self.row(row.row.ablation_of)

    def difference(self, row: RowSummary, other: RowSummary | None = None, name: str | None = None) -> Score | None:
        """`row` less `other`, with the simultaneous interval. By default, from its reference in the ranked score."""
        other, name = other or self.reference(row), name or self.metadata.rank_by
        if other is None or row.mean(name) is None:
            return None
        if other.model == row.model:
            return Score(0.0, 0.0, 0.0) if self.enough else Score(0.0)
        if name in other.differences.get(row.model, {}):
            return -other.differences[row.model][name]
        return row.differences.get(other.model, {}).get(name)
