"""Scores of decisions and of probabilities. A score that is undefined is NaN."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Reals = NDArray[np.floating[Any]]
type Counts = NDArray[np.number[Any]] | np.floating[Any]
"""Plain or weighted counts: an array of them, or one."""
type Labels = NDArray[np.int8]
type Mask = NDArray[np.bool_]

ECE_BINS = 15


def ratio(top: Counts, bottom: Counts, otherwise: float = np.nan) -> Reals:
    """`top / bottom`, and `otherwise` where there is nothing to divide by."""
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)


def mcc(tp: Counts, fp: Counts, positives: Counts, negatives: Counts) -> Reals:
    """Matthews correlation: 0 for constant decisions, and undefined for labels of one class."""
    alerts = tp + fp
    spread = np.sqrt(positives * negatives * alerts * np.maximum(positives + negatives - alerts, 0))
    return np.where(positives * negatives > 0, ratio(tp * negatives - fp * positives, spread, 0), np.nan)


def mcc_within_folds(tp: Reals, fp: Reals, positives: Reals, negatives: Reals) -> Reals:
    """From [folds, ...] counts, the correlation of alerts and labels, each taken about its own fold's mean."""
    size, alerts = positives + negatives, tp + fp
    covariance, of_labels, of_alerts = (
        ratio(product, size, 0).sum(0)
        for product in (tp * negatives - fp * positives, positives * negatives, alerts * np.maximum(size - alerts, 0))
    )
    return np.where(of_labels > 0, ratio(covariance, np.sqrt(of_labels * of_alerts), 0), np.nan)


def net_benefit(tp: Reals, fp: Reals, examples: Reals, threshold: Reals | float) -> Reals:
    """True alerts for each example, less the false alerts weighted by the odds of the threshold."""
    return ratio(tp - fp * threshold / (1 - threshold), examples)


def decision_scores(tp: Counts, fp: Counts, positives: Counts, negatives: Counts) -> dict[str, Reals]:
    """Every score of a confusion matrix. A model that never alerts has a precision of 0."""
    return {
        "mcc": mcc(tp, fp, positives, negatives),
        "accuracy": ratio(tp + negatives - fp, positives + negatives),
        "sensitivity": ratio(tp, positives),
        "specificity": ratio(negatives - fp, negatives),
        "precision": ratio(tp, tp + fp, 0),
        "f1": ratio(2 * tp, tp + fp + positives),
        "alert_rate": ratio(tp + fp, positives + negatives),
    }


def class_weights(labels: Labels, weights: Reals | None = None) -> tuple[Reals, Reals]:
    """What each example counts for as a positive and as a negative. An unknown label, of weight 0, is neither."""
    known = np.ones(labels.shape) if weights is None else weights.astype(float)
    return known * (labels > 0), known * (labels <= 0)


def confusion(decisions: Mask, labels: Labels, weights: Reals | None = None) -> tuple[Reals, Reals, Reals, Reals]:
    """The weighted true positives, false positives, positives and negatives of each label."""
    positive, negative = class_weights(labels, weights)
    return (positive * decisions).sum(0), (negative * decisions).sum(0), positive.sum(0), negative.sum(0)


def two_classes(labels: Labels, weights: Reals | None = None) -> Mask:
    """Which labels have both a known positive and a known negative example."""
    positive, negative = class_weights(labels, weights)
    return np.asarray(positive.any(0) & negative.any(0))


def averaged(labels: Labels, weights: Reals | None = None) -> Mask:
    """The labels of a macro average: those with two classes or, if there is none, all."""
    defined = two_classes(labels, weights)
    return defined if defined.any() else ~defined


def macro_mcc(decisions: Mask, labels: Labels, weights: Reals | None = None) -> float:
    """The aim of tuning: mean MCC over the labels with two classes, and 0 if there is none."""
    scores = mcc(*confusion(decisions, labels, weights))[two_classes(labels, weights)]
    return float(scores.mean()) if scores.size else 0.0


def macro_auroc(scores: Reals, labels: Labels, weights: Reals | None = None) -> float:
    """Mean AUROC over the labels with two classes, and 0.5 if there is none. Tied scores count half."""
    positive, negative = class_weights(labels, weights)
    areas = []
    for label in np.flatnonzero(two_classes(labels, weights)):
        level = np.unique(scores[:, label], return_inverse=True)[1]
        hits, misses = np.bincount(level, positive[:, label]), np.bincount(level, negative[:, label])
        areas.append(hits @ (np.cumsum(misses) - misses / 2) / (hits.sum() * misses.sum()))
    return float(np.mean(areas)) if areas else 0.5


def chance_auroc_error(cases: int, others: int) -> float:
    """The standard error of the AUROC of a score that has nothing to do with the label (Mann and Whitney, 1947)."""
    return float(np.sqrt((cases + others + 1) / (12 * cases * others)))


def calibration_error(risks: Reals, labels: Labels, weights: Reals) -> float:
    """ECE of one label: the mean gap between predicted and observed risk over bins of equal width."""
    bins = np.minimum(risks * ECE_BINS, ECE_BINS - 1).astype(int)
    return float(ratio(np.abs(np.bincount(bins, weights * (risks - labels))).sum(), weights.sum()))


def joint_scores(decisions: Mask, labels: Labels, weights: Reals) -> dict[str, float]:
    """Scores of several labels together. Exact match counts the examples whose labels are all known."""
    counts, whole = confusion(decisions, labels, weights), weights.min(1)
    each, pooled = decision_scores(*counts), decision_scores(*(count.sum() for count in counts))
    precision, recall = (each[name][averaged(labels, weights)].mean() for name in ("precision", "sensitivity"))
    return {
        "micro_precision": float(pooled["precision"]),
        "micro_recall": float(pooled["sensitivity"]),
        "micro_f1": float(pooled["f1"]),
        "dspcr_f1": float(ratio(2 * precision * recall, precision + recall, 0)),  # DSPCR's equation 22
        "exact_match": float(ratio(whole @ (decisions == labels).all(1), whole.sum())),
    }
