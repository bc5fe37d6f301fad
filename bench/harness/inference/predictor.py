"""Scores new data with a trained row."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bench.core.cohort import Cohort
from bench.core.examples import Examples
from bench.core.features import FeatureOptions
from bench.core.predictions import Cost
from bench.core.records import ReadOptions
from bench.harness.inference import selection
from bench.harness.inference.drift import risk_drift, text_drift
from bench.harness.inference.fitted_row import FittedRow
from bench.harness.inference.new_data import new_cohort
from bench.harness.inference.no_risk import reasons_for_no_risk
from bench.harness.inference.scored_data import ScoredData
from bench.harness.inference.stored_run import StoredRun
from bench.harness.options import RunOptions, check_threshold
from bench.harness.store.text_profile import profile_of
from bench.harness.training.resources import ResourceMonitor
from bench.learn.features.readability import TextProfile
from bench.learn.hardware import local_device
from bench.records.frames import Data, as_paths
from bench.text.rules import rules_in_force
from bench.utils.cache import Cache, Scratch
from bench.utils.database import shared_engine

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Predictor:
    """A trained row that scores new data by its run's own task, options and text rules. Make one with `load`."""

    fitted: FittedRow
    task: str | None
    terminology: Path | None

    @classmethod
    def load(
        cls,
        task: str | None = None,
        model: str | None = None,
        out: str | Path = RunOptions.out,
        *,
        exported: str | Path | None = None,
        board: str | None = None,
        terminology: str | Path | None = None,
        device: str = "auto",
    ) -> Predictor:
        """Find a trained row in a store or an export. Neither is written to.

        Args:
            task: The run's task. Give its file if it was your own.
            model: The row's name.
            out: The store.
            exported: A folder that `export` wrote, in place of the three above.
            board: Which run, if the store has several of that task and model.
            terminology: The run's terminology, if it has moved or the model was exported.
            device: `auto`, `cpu` or `cuda`.
        """
        run = StoredRun.choose(Path(out), task, model, board, Path(exported) if exported else None)
        return cls(FittedRow(run, local_device(device)), task, Path(terminology).expanduser() if terminology else None)

    def predict(
        self,
        data: Data,
        *,
        latest: bool = False,
        as_of: str | date | None = None,
        patients: Sequence[str] | None = None,
        alerts: bool = False,
        threshold: float | None = None,
        read: ReadOptions | None = None,
    ) -> pd.DataFrame:
        """The table of `predict --csv`.

        Args:
            data: The notes, with or without labels: a path, a DataFrame, or a mapping such as `{"notes": frame}`.
            latest: Give one row for each patient, from all of their notes.
            as_of: Give one row for each patient, from what was known at this time.
            patients: Score only the patients with these ids. An id that the data lacks is refused.
            alerts: Add a column `LABEL_alert`, which says whether the risk reaches the run's threshold.
            threshold: The same, with this threshold.
            read: How to read the tables. What the run was told is remembered.

        Returns:
            patient_id, time and each label's risk. A row that can have no risk has a `reason`.
        """
        check_threshold(threshold)
        with self.score(data, read or ReadOptions(), latest, as_of, patients) as scored:
            return scored.table(alerts, threshold).to_pandas()

    @contextmanager
    def score(
        self,
        data: Data,
        read: ReadOptions,
        latest: bool = False,
        as_of: str | date | None = None,
        patients: Sequence[str] | None = None,
        with_earlier: bool = False,
    ) -> Iterator[ScoredData]:
        """All that is made of the data lies in a private temporary folder, which goes when the context ends.

        `with_earlier` keeps the examples before each patient's latest, which `latest` and `as_of` would drop.
        """
        fitted, run = self.fitted, self.fitted.run
        read = replace(read, remembered=run.manifest.read_options)
        moment = None if as_of is None else selection.parse_time(as_of)
        with (
            TemporaryDirectory(prefix="noterisk-") as scratch,
            shared_engine(Path(scratch, "spill")),
            rules_in_force(fitted.rules[run.row.rules]),
        ):
            cache = Scratch(Path(scratch), also_read=run.cache)
            terminology = run.terminology(self.terminology, cache)
            paths = as_paths(data, cache.root / "frames", read)
            source, cohort = new_cohort(run, self.task, paths, read, terminology, cache, not (latest or moment), moment)
            if patients is not None:
                cohort = selection.of_patients(cohort, [patients] if isinstance(patients, str) else patients)
            if latest or moment:
                cohort = selection.known_by(cohort, moment)
                cohort = cohort if with_earlier else selection.latest_only(cohort)
            examples = fitted.examples(cohort, FeatureOptions(terminology=terminology, device=fitted.device), cache)
            monitor = ResourceMonitor(fitted.device)
            risks = fitted.seed_risks(examples)
            cost = Cost(0, monitor.lap() / len(risks), 0, len(examples), monitor.peak_bytes(), monitor.device_name())
            reasons, drift = self._readability(cohort, examples, cache)
            scored = ScoredData(fitted, cache, source, terminology, cohort, examples, risks, reasons, cost)
            _report(scored, drift)
            yield scored

    @cached_property
    def _profile(self) -> TextProfile:
        run = self.fitted.run
        return profile_of(run.results, run.manifest.ground_truth[0], run.rows(), run.by_concepts)

    def _readability(self, cohort: Cohort, examples: Examples, cache: Cache) -> tuple[NDArray[np.str_], list[str]]:
        """Why each example gets no risk, and how the notes differ from the training notes."""
        if self.fitted.run.row.reads not in ("notes", "both") or not len(cohort.examples):
            return reasons_for_no_risk(examples, None), []
        found = self._profile.check(cohort, cache, self.fitted.reads_history)
        return reasons_for_no_risk(examples, found.reasons), text_drift(self._profile, found)


def _report(scored: ScoredData, drift: list[str]) -> None:
    """Say what was not used, and how the data differs from the training data."""
    cohort, layout = scored.cohort, scored.fitted.run.layout
    for cause, count in cohort.row_counts.items():
        log.warning("Not used: %s %s.", f"{count:,}", cause)
    # Without labels there is a risk at every step, and the early ones are not like the training examples.
    alike = cohort.label_names or layout.traits.daily
    risks = scored.risks if alike else scored.risks[selection.last_of_each_patient(cohort.examples)]
    for sentence in drift + risk_drift(layout, risks[~np.isnan(risks[:, 0])]):
        log.warning("The data differs from the training data. %s", sentence)
