"""How an epoch is judged."""

import numpy as np
import torch

from bench.core.examples import Floats
from bench.scoring.metrics import Labels, averaged, confusion, decision_scores, two_classes

from .loader import BatchLoader
from .spec import BatchFunction


def validate(
    loader: BatchLoader, logits: BatchFunction, stop_on: BatchFunction | None
) -> tuple[dict[str, float], tuple[float, float]]:
    """The learning curve's entries, and a merit of which more is better: macro AUROC, then a lower loss.

    Not the loss first: it also punishes a wrong base rate or overconfidence, which calibration mends afterwards.
    """
    labels = loader.examples.y
    scores = loader.collect(logits).float().cpu().numpy()
    with np.errstate(invalid="ignore"):
        loss = float((loader.targets["weights"] * np.logaddexp(0, np.where(labels, -scores, scores))).mean())
    f1 = np.nan_to_num(decision_scores(*confusion(scores > 0, labels))["f1"])[averaged(labels)].mean()
    entries = {"valid_loss": loss, "valid_f1": float(f1)}
    if stop_on:
        own = loader.collect(lambda batch: stop_on(batch).expand_as(batch.share)).mean(dtype=torch.float64)
        return entries, (0.0, -own.item())
    return entries, (macro_auroc(scores, labels), -loss)


def macro_auroc(scores: Floats, labels: Labels) -> float:
    """Over the labels with two classes; 0.5 if there is none. Tied scores count half."""
    areas = []
    for label in np.flatnonzero(two_classes(labels)):
        positive = labels[:, label].astype(bool)
        negatives = np.sort(scores[~positive, label])
        below = negatives.searchsorted(scores[positive, label], "left")
        not_above = negatives.searchsorted(scores[positive, label], "right")
        areas.append((below + not_above).mean() / (2 * len(negatives)))
    return float(np.mean(areas)) if areas else 0.5
