"""The scores that a summary holds, with the names that readers see."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf


@dataclass(frozen=True)
class Metric:
    name: str
    """As it stands within a sentence."""
    low: float = 0.0
    high: float = 1.0
    """The range that an interval is kept within."""
    lower_is_better: bool = False

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:]


METRICS = {
    "mcc": Metric("MCC", low=-1),
    "auroc": Metric("AUROC"),
    "auprc": Metric("AUPRC"),
    "accuracy": Metric("accuracy"),
    "sensitivity": Metric("sensitivity"),
    "specificity": Metric("specificity"),
    "precision": Metric("precision"),
    "f1": Metric("F1"),
    "brier": Metric("Brier", lower_is_better=True),
    "ece": Metric("ECE", lower_is_better=True),
    "scaled_brier": Metric("scaled Brier", low=-inf),
    "calibration_slope": Metric("calibration slope", -inf, inf),
    "calibration_intercept": Metric("calibration intercept", -inf, inf),
    "oe_ratio": Metric("O:E", high=inf),
    "net_benefit": Metric("net benefit", low=-inf),
    "alert_rate": Metric("alert rate"),
    "top1_accuracy": Metric("top-1 accuracy"),
    "micro_precision": Metric("micro precision"),
    "micro_recall": Metric("micro recall"),
    "micro_f1": Metric("micro F1"),
    "dspcr_f1": Metric("DSPCR's macro F1"),
    "exact_match": Metric("exact match"),
}

MAIN = ("mcc", "auroc")
"""The scores that every comparison and group is given in."""
BINARY = (*MAIN, "auprc", "accuracy", "sensitivity", "specificity", "precision", "f1", "brier", "ece")
GROUP_SCORES = (*MAIN, "sensitivity", "specificity", "precision", "oe_ratio")
CALIBRATION = ("calibration_slope", "calibration_intercept", "oe_ratio", "scaled_brier")
JOINT = ("micro_precision", "micro_recall", "micro_f1", "dspcr_f1", "exact_match")
"""Scores of several labels together."""
OF_ALERTS = (
    *("mcc", "accuracy", "sensitivity", "specificity", "precision", "f1", "net_benefit", "alert_rate"),
    *("top1_accuracy", *JOINT),
)
"""The scores that follow from the cells of a confusion matrix."""

SEPARATION = {"silhouette": "Silhouette", "davies_bouldin": "Davies-Bouldin", "variance_ratio": "Variance ratio"}
COSTS = {
    "encode_seconds": "Encode (s)",
    "tune_seconds": "Tune (s)",
    "fit_seconds": "Fit (s)",
    "predict_seconds": "Predict (s)",
    "trained_per_second": "Trained a second",
    "predicted_per_second": "Predicted a second",
    "peak_megabytes": "Peak memory (MB)",
    "alone_seconds": "Fit alone (s)",
}
READS = {"structured": "structured data", "notes": "notes", "both": "notes and structured data"}
FIGURES = {
    "ranking": "The ranking, with 95% intervals",
    "curves": "ROC, precision-recall, calibration and decision curves, as means over seeds",
    "roc": "ROC curves of the best models for each label, as means over seeds",
    "risks": "The best model's risks, by outcome",
    "cost": "The ranked score against the seconds of one fit",
    "learning": "Test scores by the share of patients learned from, with 95% intervals",
    "epochs": "Validation F1 by epoch, as the mean over seeds",
    "transitions": "Moves between clusters from one example of a timeline to the next, first seed",
}


def titles(names: Iterable[str]) -> list[str]:
    return [METRICS[name].title for name in names]
