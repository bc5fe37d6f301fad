"""New data with a trained row's risks."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bench.core.cohort import Cohort
from bench.core.examples import Examples
from bench.core.predictions import Cost, Risks
from bench.core.records import Source
from bench.harness.inference.fitted_row import FittedRow
from bench.harness.inference.risk_table import left_out, risk_table, with_reasons
from bench.harness.inference.selection import last_of_each_patient
from bench.utils.arrays import Ints
from bench.utils.cache import Cache


@dataclass(frozen=True)
class ScoredData:
    """A cohort with its risks. Its files are deleted when the `Predictor.score` that gave it ends."""

    fitted: FittedRow
    cache: Cache
    source: Source
    terminology: Path | None
    cohort: Cohort
    examples: Examples
    """With their inputs by featuriser key, for `StoredRun.as_read_by`."""
    seed_risks: Risks
    """[seeds, examples, labels], each the mean over the folds."""
    reasons: NDArray[np.str_]
    """Why each example gets no risk; empty if it gets one."""
    cost: Cost

    @property
    def risks(self) -> Risks:
        """[examples, labels], the mean over the seeds. NaN where the model can read almost nothing."""
        return np.where(self.reasons[:, None] == "", self.seed_risks.mean(0), np.nan)

    def take(self, rows: Ints) -> "ScoredData":
        return replace(
            self,
            cohort=replace(self.cohort, examples=self.cohort.examples.take(rows)),
            examples=self.examples.take(rows),
            seed_risks=self.seed_risks[:, rows],
            reasons=self.reasons[rows],
        )

    def latest(self) -> "ScoredData":
        """Only each patient's latest example."""
        return self.take(last_of_each_patient(self.cohort.examples))

    def thresholds(self, given: float | None = None) -> Risks:
        """[labels]: the risk from which to alert."""
        chosen = self.fitted.thresholds().mean(0)
        return np.asarray(chosen if given is None else np.full_like(chosen, given))

    def table(self, alerts: bool = False, threshold: float | None = None) -> pa.Table:
        """What `predict --csv` writes. A threshold implies `alerts`."""
        examples, risks, beside = self.cohort.examples, self.risks, {}
        if alerts or threshold is not None:
            beside["alert"] = np.ma.masked_array(risks >= self.thresholds(threshold), np.isnan(risks))
        table = risk_table(examples["patient_id"], examples["time"], self.fitted.run.layout.label_names, risks, beside)
        return with_reasons(table, self.reasons, left_out(self.cohort))
