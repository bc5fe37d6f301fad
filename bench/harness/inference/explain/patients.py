"""Each patient's latest and peak prediction, and the patients whom the page explains."""

from dataclasses import dataclass

import numpy as np

from bench.core.predictions import Risks
from bench.harness.inference.scored_data import ScoredData
from bench.harness.inference.selection import by_patient
from bench.learn.features.ragged import RaggedArray
from bench.utils.arrays import Ints, offsets_of

MOST_PATIENTS = 200
MOST_PATIENT_LABELS = 600
"""Patients times labels, so that a task of many labels explains fewer patients."""
MOST_CHARACTERS = 20_000_000
"""Of the explained patients' notes, times the labels. It bounds the work and the size of the page."""


@dataclass(frozen=True)
class Patients:
    """The patients who have an example. An example is its position in the scored data."""

    examples: RaggedArray
    """Each patient's, in order of time."""
    latest: Ints
    """[patients]"""
    peak: Ints
    """[patients, labels]: the example with the highest risk, and of equal ones the latest."""
    risks: Risks
    """[examples, labels]"""

    @staticmethod
    def of(scored: ScoredData) -> "Patients":
        examples, risks = RaggedArray(*by_patient(scored.cohort.examples)), scored.risks
        last = examples.offsets[1:] - 1
        in_order = np.nan_to_num(risks[examples.values], nan=-1)
        peak = [examples.values[np.lexsort([label, examples.owners])[last]] for label in in_order.T]
        return Patients(examples, examples.values[last], np.stack(peak, 1), risks)

    @property
    def peak_risks(self) -> Risks:
        """[patients, labels]"""
        return np.take_along_axis(self.risks, self.peak, 0)

    def at_most_risk(self, scored: ScoredData) -> Ints:
        """As many as a page holds of those who rank highest for any label, by latest or by peak risk."""
        risks = np.hstack([self.risks[self.latest], self.peak_risks])
        best_rank = np.argsort(np.argsort(-risks, 0, kind="stable"), 0).astype(float)
        best_rank = np.where(np.isnan(risks), np.inf, best_rank).min(1)
        order = np.argsort(best_rank, kind="stable")[: np.isfinite(best_rank).sum()]
        labels = self.peak.shape[1]
        order = order[: min(MOST_PATIENTS, -(-MOST_PATIENT_LABELS // labels))]
        before = offsets_of(scored.examples.steps.characters)
        ends = np.column_stack([self.latest, self.peak])[order]
        start, stop = scored.examples.start[ends].min(1), scored.examples.stop[ends].max(1)
        return np.asarray(order[offsets_of(before[stop] - before[start])[:-1] * labels < MOST_CHARACTERS])
