"""The scores that a summary holds, with the names that readers see."""

from typing import Any

Json = dict[str, Any]

FORMAT = 1
"""The version of a summary's layout, and so of a published board's JSON."""

BINARY = {
    "mcc": "MCC",
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "brier": "Brier",
    "ece": "ECE",
}
JOINT = {
    "micro_precision": "Micro precision",
    "micro_recall": "Micro recall",
    "micro_f1": "Micro F1",
    "dspcr_f1": "DSPCR's macro F1",
    "exact_match": "Exact match",
}
MAIN = ("mcc", "auroc")
"""The scores that comparisons and groups are given in."""
SEPARATION = {"silhouette": "Silhouette", "davies_bouldin": "Davies-Bouldin", "variance_ratio": "Variance ratio"}
SPEEDS = {"trained_per_second": "Trained a second", "predicted_per_second": "Predicted a second"}
COSTS = {
    "encode_seconds": "Encode (s)",
    "tune_seconds": "Tune (s)",
    "fit_seconds": "Fit (s)",
    "predict_seconds": "Predict (s)",
    **SPEEDS,
    "peak_megabytes": "Peak memory (MB)",
    "alone_seconds": "Fit alone (s)",
}
FIGURES = {
    "ranking": "Ranking by MCC, with 95% intervals",
    "curves": "ROC, precision-recall, reliability and decision curves of the first seed, from binned risks",
    "cost": "MCC against the seconds of one fit",
    "epochs": "Validation F1 by epoch for each number of clusters K, first seed",
    "transitions": "Moves between clusters from one example of a timeline to the next, first seed",
}
