"""The models of a stored run, in every fold and seed, as one function from a cohort to risks.

Whatever does not depend on the data is read from the store, and checked, only once.
"""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from bench.core.cohort import Cohort
from bench.core.examples import Examples
from bench.core.features import FeatureOptions
from bench.core.inputs import Input
from bench.core.model import FitContext, Model
from bench.core.predictions import Calibration, Risks
from bench.core.results import Row
from bench.harness.inference.stored_run import StoredRun
from bench.harness.store import migrate
from bench.harness.store.fits import MODEL, read_calibration
from bench.harness.store.folder import stored
from bench.harness.store.text_rules import rules_of
from bench.harness.training.ensemble import blended
from bench.harness.training.featurise import apply_featuriser
from bench.harness.training.fit import checked_logits
from bench.learn.features import examples_of
from bench.text.rules import Rules, rules_in_force
from bench.utils.arrays import Floats
from bench.utils.cache import Cache

KEPT_BYTES = 64 << 20
"""A larger model, such as a trained encoder, is loaded for each use, so that memory holds one at a time."""


@dataclass(frozen=True, eq=False)
class StoredFit:
    """One fold and seed of a row. It has a model of its own, or it blends its `members`."""

    name: str
    row: Row
    fold: int
    seed: int
    folder: Path
    calibration: Calibration
    members: tuple["StoredFit", ...]


@dataclass(frozen=True)
class FittedRow:
    run: StoredRun
    device: str
    _models: dict[StoredFit, Model] = field(default_factory=dict, repr=False)

    @cached_property
    def fits(self) -> list[list[StoredFit]]:
        """[seeds][folds]. Where the seed changes nothing, the seeds have the same object."""
        run, found = self.run, dict[str, StoredFit]()

        def fit(name: str, fold: int, seed: int) -> StoredFit:
            row = run.manifest.rows[name]
            if (key := row.folds[fold].fits[seed]) not in found:
                members = tuple(fit(member, fold, seed) for member in run.members(fold, seed)) if row.members else ()
                folder = run.fit_folder(name, fold, seed)
                found[key] = StoredFit(name, row, fold, seed, folder, read_calibration(folder), members)
            return found[key]

        return [[fit(run.name, fold, seed) for fold in run.folds] for seed in run.seeds]

    @cached_property
    def rules(self) -> dict[str, Rules]:
        """The text rules of the row and of those that it blends, by `Row.rules`."""
        return {row.rules: rules_of(self.run.results, row) for row in self.run.rows()}

    @cached_property
    def _featurisers(self) -> dict[str, tuple[str, Path, Rules]]:
        """By key: the input's name, its stored folder, and the rules that it was learned under."""
        return {
            key: (name, stored(self.run.results, "featurisers", key), self.rules[row.rules])
            for row in self.run.rows()
            for fold in row.folds
            for name, key in fold.featurisers.items()
        }

    def examples(self, cohort: Cohort, options: FeatureOptions, cache: Cache) -> Examples:
        """The cohort's examples with every input that some fold reads, by its featuriser's key."""
        inputs = dict[str, Input]()
        for key, (name, learned, rules) in self._featurisers.items():
            with rules_in_force(rules):
                inputs[key] = apply_featuriser(name, learned, cohort, options, cache).values
        return examples_of(cohort, inputs).unlabelled()

    def seed_risks(self, examples: Examples) -> Risks:
        """[seeds, examples, labels] calibrated risks, each the mean over the folds."""
        if not len(examples):
            return np.zeros((len(self.fits), 0, len(self.run.layout.label_names)))
        found = dict[StoredFit, Risks]()

        def risks(fit: StoredFit) -> Risks:
            if fit not in found:
                logits = blended(map(risks, fit.members)) if fit.members else self._logits(fit, examples)
                found[fit] = fit.calibration.probabilities(logits)
            return found[fit]

        return np.array([np.mean([risks(fit) for fit in folds], 0) for folds in self.fits])

    def thresholds(self) -> Risks:
        """[seeds, labels]: the risk from which to alert. It is the run's `--threshold`, or the folds' mean."""
        given = self.run.manifest.metadata.threshold
        chosen = np.mean([[fit.calibration.threshold for fit in folds] for folds in self.fits], 1)
        return np.asarray(chosen if given is None else np.full_like(chosen, given))

    @cached_property
    def reads_history(self) -> bool:
        return any(self._unloaded(row, 0, 0).reads_history() for row in self.run.rows() if not row.members)

    def model(self, fit: StoredFit, examples: Examples) -> tuple[Model, Examples]:
        """The model of a fit that is no blend, and the examples as it reads them."""
        own = self.run.as_read_by(fit.name, fit.fold, examples)
        if fit in self._models:
            return self._models[fit], own
        model = self._unloaded(fit.row, fit.fold, fit.seed)
        with migrate.model_files(fit.row.target, fit.folder / MODEL) as files:
            model.load(files, own)
            if sum(file.stat().st_size for file in files.rglob("*")) <= KEPT_BYTES:
                self._models[fit] = model
        return model, own

    def _unloaded(self, row: Row, fold: int, seed: int) -> Model:
        return self.run.model_class(row)(row.folds[fold].settings, FitContext(seed, self.device))

    def _logits(self, fit: StoredFit, examples: Examples) -> Floats:
        return checked_logits(*self.model(fit, examples), len(self.run.layout.label_names))
