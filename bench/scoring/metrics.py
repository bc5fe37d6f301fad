"""Scores of decisions and of probabilities. A score that is undefined is NaN."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.floating[Any]]
Labels = NDArray[np.int8]
Mask = NDArray[np.bool_]

ECE_BINS = 15


def ratio(top: Reals, bottom: Reals, otherwise: float = np.nan) -> Reals:
    """`top / bottom`, and `otherwise` where there is nothing to divide by."""
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)


def mcc(tp: Reals, fp: Reals, positives: Reals, negatives: Reals) -> Reals:
    """Matthews correlation: 0 for constant decisions, and undefined for labels of one class."""
    alerts = tp + fp
    spread = np.sqrt(positives * negatives * alerts * np.maximum(positives + negatives - alerts, 0))
    return np.where(positives * negatives > 0, ratio(tp * negatives - fp * positives, spread, 0), np.nan)


def decision_scores(tp: Reals, fp: Reals, positives: Reals, negatives: Reals) -> dict[str, Reals]:
    """Every score of a confusion matrix. A model that never alerts has a precision of 0."""
    return {
        "mcc": mcc(tp, fp, positives, negatives),
        "accuracy": ratio(tp + negatives - fp, positives + negatives),
        "sensitivity": ratio(tp, positives),
        "specificity": ratio(negatives - fp, negatives),
        "precision": ratio(tp, tp + fp, 0),
        "f1": ratio(2 * tp, tp + fp + positives),
    }


def confusion(decisions: Mask, labels: Labels) -> tuple[Reals, Reals, Reals, Reals]:
    """True positives, false positives, positives and negatives of each label."""
    truth, alerts = labels.astype(bool), decisions.astype(bool)
    tp, fp, positives, negatives = (np.sum(x, 0, float) for x in (alerts & truth, alerts & ~truth, truth, ~truth))
    return tp, fp, positives, negatives


def two_classes(labels: Labels) -> Mask:
    """Which labels have both a positive and a negative example."""
    return np.asarray(labels.any(0) & ~labels.all(0))


def averaged(labels: Labels) -> Mask:
    """The labels of a macro average: those with two classes or, if there is none, all."""
    defined = two_classes(labels)
    return defined if defined.any() else ~defined


def macro_mcc(decisions: Mask, labels: Labels) -> float:
    """The aim of tuning: mean MCC over the labels with two classes, and 0 if there is none."""
    scores = mcc(*confusion(decisions, labels))[two_classes(labels)]
    return float(scores.mean()) if scores.size else 0.0


def calibration_error(probabilities: Reals, labels: Labels) -> float:
    """ECE of one label: the mean gap between predicted and observed risk over bins of equal width."""
    bins = np.minimum(probabilities * ECE_BINS, ECE_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, probabilities - labels)).sum() / len(labels))


def joint_scores(decisions: Mask, labels: Labels) -> dict[str, float]:
    """Scores of several labels together."""
    counts = confusion(decisions, labels)
    each, pooled = decision_scores(*counts), decision_scores(*(count.sum() for count in counts))
    precision, recall = (each[name][averaged(labels)].mean() for name in ("precision", "sensitivity"))
    return {
        "micro_precision": float(pooled["precision"]),
        "micro_recall": float(pooled["sensitivity"]),
        "micro_f1": float(pooled["f1"]),
        "dspcr_f1": float(ratio(2 * precision * recall, precision + recall, 0)),  # DSPCR's equation 22
        "exact_match": float((decisions == labels).all(1).mean()),
    }
