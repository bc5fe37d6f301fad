"""Every score of a fit under thousands of resamples of patients at once.

A resample is a weight for each patient. Examples are sorted once and summed into sparse patient tallies, so that
one product with the weights gives the counts behind every score of every resample.
"""

from dataclasses import dataclass
from math import isqrt

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bench.core import predictions
from bench.core.examples import Ints
from bench.scoring.metrics import Labels, Mask, Reals, averaged, calibration_error, decision_scores, joint_scores, ratio

RESAMPLES = 2000
BLOCK = 125
"""Resamples scored at a time, so that their counts stay in the processor's cache."""


@dataclass(frozen=True)
class Predictions:
    """[examples, labels] each. `ranks` are what AUROC and AUPRC order by."""

    ranks: Reals
    probabilities: Reals
    decisions: Mask

    @classmethod
    def of(cls, stored: predictions.Predictions, seed: int) -> "Predictions":
        return cls(stored.logits(seed), stored.risks(seed), stored.risks(seed) >= stored.thresholds(seed))

    def take(self, rows: Mask) -> "Predictions":
        return Predictions(self.ranks[rows], self.probabilities[rows], self.decisions[rows])


@dataclass(frozen=True)
class Scores:
    """One fit's scores by name."""

    each: dict[str, Reals]
    """[labels]"""
    overall: dict[str, float]
    """Macro averages, and the joint scores of several labels."""
    resampled: dict[str, Reals]
    """[resamples] macro averages."""


class Scorer:
    """Scores any number of fits against one truth, all on the same resamples."""

    def __init__(self, labels: Labels, patient: Ints, resamples: int = RESAMPLES, seed: int = 0) -> None:
        known, self.patient = np.unique(patient, return_inverse=True)
        self.labels, self.patients = labels, len(known)
        random = np.random.default_rng(seed)
        self.blocks = [self._draw(random, min(BLOCK, resamples - done)) for done in range(0, resamples, BLOCK)]

    def _draw(self, random: np.random.Generator, resamples: int) -> NDArray[np.float32]:
        """[patients, resamples]: how often each patient is drawn."""
        cells = random.integers(self.patients, size=(self.patients, resamples)) * resamples + np.arange(resamples)
        return np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape).astype(np.float32)

    def score(self, predictions: Predictions) -> Scores:
        points, draws = zip(*(self._label(predictions, j) for j in range(self.labels.shape[1])), strict=True)
        each = {name: np.array([point[name] for point in points]) for name in points[0]}
        kept = np.flatnonzero(averaged(self.labels))
        overall = {name: float(values[kept].mean()) for name, values in each.items()}
        if len(points) > 1:
            overall |= joint_scores(predictions.decisions, self.labels)
        return Scores(each, overall, {name: np.mean([draws[j][name] for j in kept], 0) for name in draws[0]})

    def _label(self, predictions: Predictions, label: int) -> tuple[dict[str, float], dict[str, Reals]]:
        """One label's scores and their resamples. A resample that lost a class keeps the score of the whole."""
        tally = _Tally(predictions, label, self.labels[:, label] > 0, self.patient, self.patients)
        point = {name: float(value[0]) for name, value in _from_sums(tally.sums(np.ones((self.patients, 1)))).items()}
        draws = _from_sums(np.hstack([tally.sums(block) for block in self.blocks])) if self.blocks else {}
        point["ece"] = calibration_error(predictions.probabilities[:, label], self.labels[:, label])
        return point, {name: np.where(np.isnan(values), point[name], values) for name, values in draws.items()}


def group_scores(predictions: Predictions, labels: Labels, groups: Mask) -> dict[str, Reals]:
    """Macro MCC and AUROC within each of [examples, groups], over the labels that have two classes there."""
    examples, weights = np.arange(len(labels)), groups.astype(float)
    tallies = (_Tally(predictions, j, labels[:, j] > 0, examples, len(labels)) for j in range(labels.shape[1]))
    each = [_from_sums(tally.sums(weights)) for tally in tallies]
    scores = {name: np.array([label[name] for label in each]) for name in ("mcc", "auroc")}
    return {name: ratio(np.nansum(values, 0), np.isfinite(values).sum(0)) for name, values in scores.items()}


class _Tally:
    """For one label of one fit, what each patient adds at each level: a distinct rank of a positive, highest first."""

    def __init__(self, predictions: Predictions, label: int, truth: Mask, patient: Ints, patients: int) -> None:
        def tally(rows: Ints, examples: Mask, height: int) -> csr_array:
            ones = np.ones(examples.sum(), np.float32)
            return csr_array((ones, (rows[examples], patient[examples])), shape=(height, patients))

        ranks, alerts = -predictions.ranks[:, label], predictions.decisions[:, label]
        levels = np.unique(ranks[truth])
        level = np.searchsorted(levels, ranks)
        reached = ~truth & (level < len(levels))
        tied = ~truth & np.isin(ranks, levels)
        self.positives = tally(level, truth, len(levels))
        self.negatives = tally(level, reached, len(levels))
        self.tied_levels = np.unique(level[tied])
        self.tied = tally(np.searchsorted(self.tied_levels, level), tied, len(self.tied_levels))
        errors = (predictions.probabilities[:, label] - truth) ** 2
        totals = [np.bincount(patient, x, patients) for x in (alerts & truth, alerts & ~truth, truth, ~truth, errors)]
        self.totals = csr_array(np.array(totals, np.float32))

    def sums(self, weights: Reals) -> Reals:
        """[7, resamples]: the four counts of `confusion`, squared error, misordered pairs and summed precision."""
        hits = self.positives @ weights
        true_alerts, false_alerts = _running_sum(hits), _running_sum(self.negatives @ weights)
        ties = np.einsum("lr,lr->r", hits[self.tied_levels], self.tied @ weights)
        misordered = np.einsum("lr,lr->r", hits, false_alerts) - ties / 2
        precision = true_alerts / (true_alerts + false_alerts + 1e-30)
        return np.vstack([self.totals @ weights, misordered, np.einsum("lr,lr->r", hits, precision)], dtype=float)


def _running_sum(counts: Reals) -> Reals:
    """`np.cumsum(counts, 0)`, several times faster: it adds whole rows, first within runs of rows and then across."""
    rows, width = counts.shape
    length = isqrt(rows // 4) + 1
    padding = np.zeros((-rows % length, width), counts.dtype)
    runs = np.concatenate([counts, padding]).reshape(-1, length, width)
    for row in range(1, length):
        runs[:, row] += runs[:, row - 1]
    runs[1:] += np.cumsum(runs[:-1, -1], 0)[:, None]
    return runs.reshape(-1, width)[:rows]


def _from_sums(sums: Reals) -> dict[str, Reals]:
    tp, fp, positives, negatives, errors, misordered, precision = sums
    return decision_scores(tp, fp, positives, negatives) | {
        "auroc": 1 - ratio(misordered, positives * negatives),
        "auprc": ratio(precision, positives * (negatives > 0)),
        "brier": ratio(errors, positives + negatives),
    }
