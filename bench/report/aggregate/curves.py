"""A model's behaviour on one label across thresholds: its sweep, its alerts, and its calibration curve."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit

from bench.core.results import MIN_CASES
from bench.report.aggregate.scored import ScoredBoard, number, scores_of
from bench.report.details import Alerts, CalibrationCurve, Curves, Score, Scores, Sweep
from bench.scoring.alerts import by_person, lead_time, sweep
from bench.scoring.bootstrap import Scorer
from bench.scoring.metrics import Reals
from bench.scoring.outputs import Outputs, Sample
from bench.scoring.smoothing import round_risks, smooth_calibration

MAX_MODELS = 6
FEW_LABELS = 10
"""With more, only the first model's sweeps stop at the round thresholds, which keeps the board's JSON small."""
ALERT_SCORES = ("alert_rate", "sensitivity", "specificity", "precision", "net_benefit")
ALERT_THRESHOLDS = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9])
"""The table of alerts takes the five that are nearest to twice the odds of the label."""
ROUND_THRESHOLDS = np.r_[ALERT_THRESHOLDS, np.arange(10) / 100, np.arange(4, 20) / 40, np.arange(10, 20) / 20]
QUANTILES: Reals = np.r_[np.arange(1, 20) / 20, 0.975, 0.99]
"""A sweep also stops at these quantiles of the model's risks, however narrow their range."""


def curves(scored: ScoredBoard, models: Sequence[str]) -> list[Curves]:
    """Sweeps of the best models on each label. With several labels, only the first model gets more than that."""
    labels, found = np.flatnonzero(scored.sample.defined).tolist(), []
    for label in labels:
        sample = scored.sample.of_labels([label])
        scorer = scored.scorer.of_label(label)
        nearest = np.abs(logit(ALERT_THRESHOLDS) - logit(sample.rates()[0]) - np.log(2)).argsort()[:5]
        thresholds = sorted(set(ALERT_THRESHOLDS[nearest].tolist()) - {scored.metadata.threshold})
        for model in models[:MAX_MODELS]:
            outputs = scored.rows[model].outputs.of_labels([label])
            stops = ROUND_THRESHOLDS if model == models[0] or len(labels) <= FEW_LABELS else np.zeros(1)
            own = Curves(model, scored.metadata.label_names[label], _sweep(sample, outputs, stops))
            if model == models[0] or len(labels) == 1:
                reached = [at for at in map(outputs.at, thresholds) if at.alerts.any(1).all()]
                alerts = _alerts(scored, scorer, [outputs, *reached])
                own = replace(own, alerts=alerts, calibration=_calibration(sample, outputs.risks[..., 0]))
            found.append(own)
    return found


def _sweep(sample: Sample, outputs: Outputs, stops: Reals) -> Sweep:
    risks = outputs.risks[..., 0]
    thresholds = np.unique([*stops, *round_risks(np.quantile(risks, QUANTILES), 3), outputs.threshold or 0])
    return Sweep(thresholds.tolist(), *sweep(sample, risks, thresholds).tolist())


def _calibration(sample: Sample, risks: Reals) -> CalibrationCurve | None:
    if not sample.enough:
        return None
    (at, observed, low, high), ici = smooth_calibration(sample, risks)
    return CalibrationCurve(at.tolist(), observed.tolist(), low.tolist(), high.tolist(), ici)


def alerts_of(sample: Sample, scores: Scores, threshold: float | None) -> Alerts:
    """The counts behind one label's scores."""
    size, positives = sample.weights.sum(), (sample.weights * sample.labels).sum()
    alerts, right = size * (scores["alert_rate"].mean or 0), positives * (scores["sensitivity"].mean or 0)
    precision = scores["precision"]
    needed = Score(float(alerts / right) if right else None)
    if needed.mean and precision.mean and precision.low and precision.high:
        low, high = (needed.mean * precision.mean / end for end in (precision.high, precision.low))
        needed = Score(needed.mean, max(low, 1.0), high)
    own = {name: scores[name] for name in ALERT_SCORES if name in scores}
    return Alerts(threshold, float(alerts), float(right), float(positives - right), needed, own)


def _alerts(scored: ScoredBoard, scorer: Scorer, at_thresholds: Sequence[Outputs]) -> list[Alerts]:
    sample, truth, found = scorer.sample, scored.board.truth, []
    people = Scorer.bootstrap(by_person(sample, at_thresholds[0])[0]) if scored.metadata.daily else None
    for outputs in at_thresholds:
        names = [name for name in ALERT_SCORES if name != "net_benefit" or outputs.threshold]
        alerts = alerts_of(sample, scores_of(scorer, outputs, names), outputs.threshold)
        if people:
            ever = scores_of(people, by_person(sample, outputs)[1], ["alert_rate"])["alert_rate"]
            alerts = replace(alerts, people_alerted=ever)
        if people and truth.hours_to_event is not None:
            *hours, cases = lead_time(outputs.alerts[..., 0], truth.hours_to_event, truth.timeline, truth.person)
            alerts = replace(alerts, lead_hours=Score(*map(number, hours[: 3 if cases >= MIN_CASES else 1])))
        found.append(alerts)
    return found
