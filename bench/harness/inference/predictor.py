"""Scores new data with a trained row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.core.examples import Examples, Floats, Input
from bench.core.features import FeatureOptions
from bench.core.predictions import Cost, Risks
from bench.core.records import ReadOptions, Source
from bench.harness.inference.new_data import new_cohort, task_for
from bench.harness.inference.stored_run import StoredRun
from bench.harness.options import local_device
from bench.harness.store.fits import read_calibration
from bench.harness.store.folder import stored
from bench.harness.store.text_rules import rules_of
from bench.harness.training.cohorts import content_of
from bench.harness.training.ensemble import blended
from bench.harness.training.featurise import apply_featuriser
from bench.harness.training.fit import checked_logits
from bench.harness.training.resources import ResourceMonitor
from bench.harness.training.sources import source_for
from bench.learn.features import examples_of
from bench.records import recognise
from bench.text.rules import rules_in_force
from bench.utils.cache import Cache


def probability_table(patient_id: object, time: object, names: Sequence[str], risks: Risks) -> pa.Table:
    own = "patient_id", "time"
    return pa.table([patient_id, time, *risks.T], [*own, *(f"label:{name}" if name in own else name for name in names)])


@dataclass(frozen=True)
class ScoredData:
    """New data with a trained row's risks. Its files last as long as the `Predictor.score` that gave it."""

    predictor: Predictor
    cache: Cache
    source: Source
    cohort: Cohort
    examples: Examples
    """With their inputs by featuriser key, for `StoredRun.as_read_by`."""
    seed_risks: Risks
    """[seeds, examples, labels], each the mean over the folds."""
    cost: Cost
    terminology: Path | None

    @property
    def risks(self) -> Risks:
        return np.asarray(self.seed_risks.mean(0))

    def table(self) -> pa.Table:
        examples, names = self.cohort.examples, self.predictor.run.layout.label_names
        return probability_table(examples["patient_id"], examples["time"], names, self.risks)


@dataclass(frozen=True)
class Predictor:
    """A trained row, ready to score data by its run's own task, options and text rules."""

    run: StoredRun
    task: str | None = None
    """The file of the run's task, if it was the user's own."""
    terminology: Path | None = None
    device: str = "auto"

    @contextmanager
    def score(self, data: Sequence[Path], read: ReadOptions) -> Iterator[ScoredData]:
        """All that is made of the data lies in a private temporary folder, which goes when the context ends."""
        run, read, device = self.run, self._reading(read), local_device(self.device)
        with TemporaryDirectory(prefix="noterisk-") as scratch, rules_in_force(rules_of(run.results, run.row)):
            cache = Cache(Path(scratch), also_read=run.cache)
            terminology = self._terminology(cache)
            task = task_for(run, self.task, recognise(data, read), cache)
            source = source_for(task.card, data, read, cache)
            cohort = new_cohort(run, task, source, terminology, cache)
            inputs = self._inputs(cohort, FeatureOptions(terminology=terminology, device=device), cache)
            examples, monitor = examples_of(cohort, inputs).unlabelled(), ResourceMonitor(device)
            risks = self.seed_risks(examples)
            cost = Cost(0, monitor.lap() / len(risks), 0, len(examples), monitor.peak_bytes(), monitor.device_name())
            yield ScoredData(self, cache, source, cohort, examples, risks, cost, terminology)

    def seed_risks(self, examples: Examples) -> Risks:
        """[seeds, examples, labels] calibrated risks, each the mean over the folds."""
        run = self.run
        return np.array([np.mean([self._risks(run.name, f, s, examples) for f in run.folds], 0) for s in run.seeds])

    def thresholds(self) -> Risks:
        """[seeds, labels]: the risk from which to alert. It is the run's `--threshold`, or the folds' mean."""
        run, given = self.run, self.run.manifest.metadata.threshold
        folders = ([run.fit_folder(run.name, fold, seed) for fold in run.folds] for seed in run.seeds)
        chosen = np.mean([[read_calibration(folder).threshold for folder in seed] for seed in folders], 1)
        return np.asarray(chosen if given is None else np.full_like(chosen, given))

    def _risks(self, name: str, fold: int, seed: int, examples: Examples) -> Risks:
        calibration = read_calibration(self.run.fit_folder(name, fold, seed))
        return calibration.probabilities(self._logits(name, fold, seed, examples))

    def _logits(self, name: str, fold: int, seed: int, examples: Examples) -> Floats:
        run = self.run
        if run.manifest.rows[name].members:
            return blended(self._risks(member, fold, seed, examples) for member in run.members(fold, seed))
        own = run.as_read_by(name, fold, examples)
        model = run.model(name, fold, seed, own, local_device(self.device))
        return checked_logits(model, own, len(run.layout.label_names))

    def _inputs(self, cohort: Cohort, options: FeatureOptions, cache: Cache) -> dict[str, Input]:
        """Every input that some fold of the row reads, by its featuriser's key."""
        results, inputs = self.run.results, {}
        for row in self.run.rows():
            with rules_in_force(rules_of(results, row)):
                for name, key in (pair for fold in row.folds for pair in fold.featurisers.items()):
                    if key not in inputs:
                        learned = stored(results, "featurisers", key)
                        inputs[key] = apply_featuriser(name, learned, cohort, options, cache).values
        return inputs

    def _reading(self, given: ReadOptions) -> ReadOptions:
        trained = self.run.manifest.read_options
        return replace(given, time_zone=given.time_zone or trained.time_zone, remembered=trained)

    def _terminology(self, cache: Cache) -> Path | None:
        manifest = self.run.manifest
        kept = manifest.task_options.terminology
        path = self.terminology.expanduser() if self.terminology else kept if kept and kept.exists() else None
        if content_of("--terminology", path, cache) == manifest.terminology_hash:
            return path
        if manifest.terminology_hash is None:
            raise UserError("The model was trained without a terminology.", "Leave --terminology out.")
        name = manifest.metadata.terminology
        raise UserError(
            f"The model was trained with the terminology '{name}'.", "Give the same one with --terminology."
        )
