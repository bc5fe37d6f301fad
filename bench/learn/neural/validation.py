"""Scores an epoch on the validation examples."""

import numpy as np
import torch

from bench.scoring.metrics import averaged, confusion, decision_scores, macro_auroc

from .loader import BatchLoader
from .spec import BatchFunction


def validate(
    loader: BatchLoader, logits: BatchFunction, stop_on: BatchFunction | None
) -> tuple[dict[str, float], tuple[float, float]]:
    """The learning curve's entries, and the key that the best epoch maximises: macro AUROC, then a lower loss.

    The loss comes second because it also punishes a wrong base rate or overconfidence, which calibration mends.
    """
    labels, known = loader.examples.y, loader.examples.label_weights
    scores = loader.collect(logits).float().cpu().numpy()
    with np.errstate(invalid="ignore"):
        loss = float((loader.targets["weights"] * np.logaddexp(0, np.where(labels, -scores, scores))).mean())
    counts = confusion(scores > 0, labels, known)
    f1 = np.nan_to_num(decision_scores(*counts)["f1"])[averaged(labels, known)].mean()
    micro_f1 = np.nan_to_num(decision_scores(*(count.sum() for count in counts))["f1"])
    entries = {"valid_loss": loss, "valid_f1": float(f1), "valid_micro_f1": float(micro_f1)}
    if stop_on:
        own = loader.collect(lambda batch: stop_on(batch).expand_as(batch.share)).mean(dtype=torch.float64)
        return entries, (0.0, -own.item())
    return entries, (macro_auroc(scores, labels, known), -loss)
