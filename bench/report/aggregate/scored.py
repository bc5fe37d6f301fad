"""A board with its bootstrap done, and the step from an estimate to the score that a summary keeps."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bench.core.results import Board, GroundTruth
from bench.report.details import Score, Scores
from bench.report.metric_names import METRICS
from bench.scoring.bootstrap import SCORES, Scorer
from bench.scoring.comparisons import differences
from bench.scoring.metrics import Reals, calibration_error, joint_scores
from bench.scoring.outputs import Outputs, Sample
from bench.scoring.uncertainty import RULE_OF_THREE, Estimate, macro_estimates
from bench.utils.progress import progress

Estimates = dict[str, Estimate]


def number(value: float | np.floating) -> float | None:
    return float(value) if np.isfinite(value) else None


def spread(values: Sequence[float] | Reals) -> Score:
    """The mean and SD of one value for each seed."""
    return Score(number(np.mean(values)), sd=number(np.std(values, ddof=1)) if len(values) > 1 else None)


def describe(estimates: Estimates, sample: Sample) -> Scores:
    """The estimates as scores. They have intervals if the sample has cases enough."""
    scores = {name: spread(estimate.by_seed) for name, estimate in estimates.items()}
    for name, score in scores.items():
        if sample.enough and score.mean is not None:
            low, high = np.clip(estimates[name].interval(), METRICS[name].low, METRICS[name].high)
            scores[name] = replace(score, low=float(low), high=float(high))
    return scores


def scores_of(scorer: Scorer, outputs: Outputs, names: Collection[str]) -> Scores:
    return describe(macro_estimates(scorer.score(outputs, names), scorer.sample), scorer.sample)


def compare(estimates: Sequence[Estimate], sample: Sample, reference: int | None = None) -> list[list[Score]]:
    """Each row's difference from each other, with intervals if the sample has cases enough."""
    if not all(np.isfinite(estimate.mean) for estimate in estimates):
        return [[Score(None)] * len(estimates)] * len(estimates)
    parts = differences(estimates, reference)[: 3 if sample.enough else 1]
    return [[Score(*pair) for pair in row] for row in np.moveaxis(parts, 0, -1).tolist()]


def sample_of(truth: GroundTruth) -> Sample:
    return Sample.of(truth.labels, truth.weights, truth.person, truth.fold)


@dataclass(frozen=True)
class ScoredRow:
    outputs: Outputs
    estimates: Estimates
    scores: Scores
    each_label: dict[str, list[float | None]]


class ScoredBoard:
    """Every finished row of a board, scored on the same resamples."""

    def __init__(self, board: Board) -> None:
        self.board, self.metadata, self.sample = board, board.metadata, sample_of(board.truth)
        self.scorer = Scorer.bootstrap(self.sample)
        self.names = [name for name in SCORES if name != "net_benefit" or self.metadata.threshold]
        self.rows: dict[str, ScoredRow] = {}
        with progress(f"Scoring {self.metadata.task}", len(board.predictions)) as advance:
            for model, predictions in sorted(board.predictions.items()):
                self.rows[model] = self.score(Outputs.of(predictions))
                advance(1)

    def estimate(self, outputs: Outputs, names: Collection[str]) -> Estimates:
        return macro_estimates(self.scorer.score(outputs, names), self.sample)

    def score(self, outputs: Outputs) -> ScoredRow:
        """Every score of one row's outputs, at the user's threshold if the board has one."""
        sample, threshold = self.sample, self.metadata.threshold
        outputs = outputs.at(threshold) if threshold else outputs
        columns = self.scorer.score(outputs, self.names)
        estimates = macro_estimates(columns, sample)
        by_label = sample.labels.T, sample.weights.T
        ece = np.array([list(map(calibration_error, risks.T, *by_label)) for risks in outputs.risks])
        scores = describe(estimates, sample) | {"ece": spread(ece[:, sample.averaged].mean(1))}
        if sample.labels.shape[1] > 1:
            joint = [joint_scores(alerts, sample.labels, sample.weights) for alerts in outputs.alerts]
            scores |= {name: spread([seed[name] for seed in joint]) for name in joint[0]}
        if self.metadata.classes:
            scores["top1_accuracy"] = self._top1_accuracy(outputs)
        points = {name: values[..., 0] for name, values in columns.items()} | {"ece": ece}
        each_label = {name: list(map(number, values.mean(0))) for name, values in points.items()}
        return ScoredRow(outputs, estimates, scores, each_label)

    def top_class(self, outputs: Outputs) -> tuple[Sample, Outputs]:
        """One label that every example has, and an alert where the class of highest risk is the true one."""
        classes = [self.metadata.label_names.index(name) for name in self.metadata.classes]
        own, risks = self.sample.of_labels(classes), outputs.risks[..., classes]
        right = (risks.argmax(2) == own.labels.argmax(1))[..., None]
        everyone = replace(own, labels=np.ones_like(own.labels[:, :1]), weights=own.weights.min(1, keepdims=True))
        return everyone, Outputs(risks.max(2, keepdims=True), right.astype(float), right)

    def _top1_accuracy(self, outputs: Outputs) -> Score:
        everyone, right = self.top_class(outputs)
        columns = Scorer.bootstrap(everyone).score(right, ["sensitivity"])["sensitivity"]
        estimate = Estimate.of(columns, np.array([RULE_OF_THREE]), everyone.error_scale)
        return describe({"top1_accuracy": estimate}, self.sample)["top1_accuracy"]
