"""Says how new notes differ from a model's training notes: in length, in vocabulary, or in the risks that they get."""

import numpy as np

from bench.core.predictions import Risks
from bench.core.traits import TrainingLayout
from bench.learn.features.readability import Readability, TextProfile

FEWEST = 20
"""Fewer examples than this say nothing about the data as a whole."""
FACTOR = 2.0
"""A length or a mean risk is reported when it is this many times the training one, or the reverse."""
KNOWN_WORDS = 0.8
"""The share of known words is reported below this part of the training notes' share."""


def _differs(new: float, trained: float) -> bool:
    return not trained / FACTOR < new < trained * FACTOR


def text_drift(profile: TextProfile, found: Readability) -> list[str]:
    written = ~np.isnan(found.known_share)
    if not profile.length or written.sum() < FEWEST:
        return []
    length, known = np.median(found.length[written]), np.median(found.known_share[written])
    findings = {
        f"A typical note has {length:,.0f} words, and had {profile.length:,} in training.": (
            _differs(length, profile.length)
        ),
        f"The model knows {known:.0%} of a typical note's words, and knew {profile.known_share:.0%} in training.": (
            known < KNOWN_WORDS * profile.known_share
        ),
    }
    return [sentence for sentence, applies in findings.items() if applies]


def risk_drift(layout: TrainingLayout, risks: Risks) -> list[str]:
    """`risks` is [examples, labels]. A calibrated model's mean risk on data like its own is the label's rate."""
    if len(risks) < FEWEST:
        return []
    margins = 3 * risks.std(0) / np.sqrt(len(risks))
    return [
        f"The mean risk of '{label}' is {mean:.1%}, and its rate was {rate:.1%} where the model was calibrated."
        for label, rate, mean, margin in zip(layout.label_names, layout.rates, risks.mean(0), margins, strict=False)
        if _differs(mean, rate) and abs(mean - rate) > margin
    ]
