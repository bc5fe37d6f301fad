"""Alerts at many thresholds, and what they mean for patients who are scored every day."""

import numpy as np
from scipy.special import stdtrit

from bench.scoring.calibration import ROUNDING
from bench.scoring.metrics import Mask, Reals, class_weights
from bench.scoring.outputs import Outputs, Sample
from bench.scoring.uncertainty import ALPHA, clustered_error
from bench.utils.arrays import Ints


def sweep(sample: Sample, risks: Reals, thresholds: Reals) -> Reals:
    """[2, thresholds] weighted true and false alerts of one label, as means over [seeds, examples] risks.

    The thresholds are in rising order.
    """
    reached = np.searchsorted(thresholds * (1 - ROUNDING), risks.ravel(), "right")
    bins = [
        np.bincount(reached, np.tile(own[:, 0], len(risks)), len(thresholds) + 1)
        for own in class_weights(sample.labels, sample.weights)
    ]
    return np.asarray(np.cumsum(np.flip(bins, 1), 1)[:, -2::-1] / len(risks))


def by_person(sample: Sample, outputs: Outputs) -> tuple[Sample, Outputs]:
    """One example for each person, which is positive, or alerted on, if any of theirs is. It has their highest risk."""
    order = np.argsort(sample.person, kind="stable")
    starts = np.flatnonzero(np.diff(sample.person[order], prepend=-1))
    ranks, risks, alerts = (
        np.asarray(np.maximum.reduceat(part[:, order], starts, 1), part.dtype.name)
        for part in (outputs.ranks, outputs.risks, outputs.alerts)
    )
    people = Sample.of(np.maximum.reduceat(sample.labels[order], starts), fold=sample.fold[order][starts])
    return people, Outputs(ranks, risks, alerts, outputs.threshold)


def lead_time(alerts: Mask, hours_to_event: Reals, timeline: Ints, person: Ints) -> tuple[float, float, float, int]:
    """The mean hours from a timeline's first alert to its event, over the events that had an alert before them.

    Args:
        alerts: [seeds, examples].
        hours_to_event: [examples], NaN where no event follows.
        timeline: [examples].
        person: [examples].

    Returns:
        The mean, the ends of its 95% interval, and the fewest people that a seed's figure is of.
    """
    _, first, number = np.unique(timeline, return_index=True, return_inverse=True)
    seed, example = np.nonzero(alerts & (hours_to_event > 0))
    hours = np.zeros((len(alerts), len(first)))
    np.maximum.at(hours, (seed, number[example]), hours_to_event[example])
    warned = hours > 0
    people = min(len(np.unique(person[first][own])) for own in warned)
    if not warned.any():
        return np.nan, np.nan, np.nan, 0
    mean, freedom = hours[warned].mean(), max(people - 1, 1)
    error = clustered_error(((hours - mean) * warned).sum(0) / warned.sum(), person[first]) * np.sqrt(1 + 1 / freedom)
    margin = stdtrit(freedom, 1 - ALPHA / 2) * error
    return float(mean), float(max(mean - margin, 0)), float(mean + margin), people
