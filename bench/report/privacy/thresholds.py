"""Withholds the thresholds of a sweep or a table of alerts whose counts would differ from others by a few patients."""

from dataclasses import replace
from itertools import compress

from bench.core.privacy import MIN_PATIENTS
from bench.report.aggregate.curves import ROUND_THRESHOLDS
from bench.report.aggregate.scored import ScoredBoard
from bench.report.details import Alerts, Curves, Sweep
from bench.report.privacy.guard import Guard
from bench.scoring.alerts import by_person, lead_time
from bench.scoring.metrics import Mask
from bench.scoring.outputs import Outputs, Sample


def withhold_thresholds(curves: Curves, scored: ScoredBoard) -> Curves:
    """The board's own threshold goes first, then those of the table, then round ones, which a slider stops at."""
    label = [scored.metadata.label_names.index(curves.label)]
    sample, outputs = scored.sample.of_labels(label), scored.rows[curves.model].outputs.of_labels(label)
    own_is_small = Guard.of(sample, outputs.alerts).small()
    in_table = [alerts.threshold for alerts in curves.alerts]
    wanted = sorted(curves.sweep.thresholds, key=lambda at: (at not in in_table, at not in ROUND_THRESHOLDS))
    verdicts = Guard.of(sample).releasable_thresholds(
        [outputs.at(threshold).alerts[..., 0] for threshold in wanted], [] if own_is_small else [outputs.alerts[..., 0]]
    )
    shown: set[float | None] = {*compress(wanted, verdicts), *([] if own_is_small else [outputs.threshold])}
    kept = [threshold in shown for threshold in curves.sweep.thresholds]
    sweep = Sweep(*(list(compress(values, kept)) for values in vars(curves.sweep).values()))
    table = [alerts for alerts in curves.alerts if alerts.threshold in shown]
    if table and scored.metadata.daily:
        table = _withhold_daily(table, scored, sample, outputs)
    return replace(curves, sweep=sweep, alerts=table)


def _withhold_daily(table: list[Alerts], scored: ScoredBoard, sample: Sample, outputs: Outputs) -> list[Alerts]:
    """People who were ever alerted on can differ by few between thresholds, though the days do not."""
    truth, found = scored.board.truth, []
    shown: list[Mask] = []
    for alerts in table:
        at = outputs.at(alerts.threshold) if alerts.threshold else outputs
        people, ever = by_person(sample, at)
        if Guard.of(people).releasable_thresholds([ever.alerts[..., 0]], shown)[0]:
            shown.append(ever.alerts[..., 0])
        else:
            alerts = replace(alerts, people_alerted=None, lead_hours=None)
        if truth.hours_to_event is not None:
            cases = lead_time(at.alerts[..., 0], truth.hours_to_event, truth.timeline, truth.person)[-1]
            alerts = alerts if cases >= MIN_PATIENTS else replace(alerts, lead_hours=None)
        found.append(alerts)
    return found
