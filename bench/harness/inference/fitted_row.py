"""The models of a stored run, in every fold and seed, as one function from a cohort to risks."""

from dataclasses import dataclass

import numpy as np

from bench.core.cohort import Cohort
from bench.core.examples import Examples, Floats, Input
from bench.core.features import FeatureOptions
from bench.core.model import FitContext, Model
from bench.core.predictions import Risks
from bench.harness.inference.stored_run import StoredRun
from bench.harness.store import migrate
from bench.harness.store.fits import MODEL, read_calibration
from bench.harness.store.folder import stored
from bench.harness.store.text_rules import rules_of
from bench.harness.training.ensemble import blended
from bench.harness.training.featurise import apply_featuriser
from bench.harness.training.fit import checked_logits
from bench.learn.features import examples_of
from bench.text.rules import rules_in_force
from bench.utils.cache import Cache


@dataclass(frozen=True)
class FittedRow:
    run: StoredRun
    device: str

    def examples(self, cohort: Cohort, options: FeatureOptions, cache: Cache) -> Examples:
        """The cohort's examples with every input that some fold reads, by its featuriser's key."""
        results, inputs = self.run.results, dict[str, Input]()
        for row in self.run.rows():
            with rules_in_force(rules_of(results, row)):
                for name, key in (pair for fold in row.folds for pair in fold.featurisers.items()):
                    if key not in inputs:
                        learned = stored(results, "featurisers", key)
                        inputs[key] = apply_featuriser(name, learned, cohort, options, cache).values
        return examples_of(cohort, inputs).unlabelled()

    def seed_risks(self, examples: Examples) -> Risks:
        """[seeds, examples, labels] calibrated risks, each the mean over the folds."""
        run = self.run
        if not len(examples):
            return np.zeros((len(run.seeds), 0, len(run.layout.label_names)))
        return np.array([np.mean([self._risks(run.name, f, s, examples) for f in run.folds], 0) for s in run.seeds])

    def thresholds(self) -> Risks:
        """[seeds, labels]: the risk from which to alert. It is the run's `--threshold`, or the folds' mean."""
        run, given = self.run, self.run.manifest.metadata.threshold
        folders = ([run.fit_folder(run.name, fold, seed) for fold in run.folds] for seed in run.seeds)
        chosen = np.mean([[read_calibration(folder).threshold for folder in seed] for seed in folders], 1)
        return np.asarray(chosen if given is None else np.full_like(chosen, given))

    def reads_history(self) -> bool:
        return any(self._unloaded(row.model, 0, 0).reads_history() for row in self.run.rows() if not row.members)

    def model(self, name: str, fold: int, seed: int, examples: Examples) -> Model:
        """`examples` are as that row reads them in that fold."""
        model = self._unloaded(name, fold, seed)
        target, folder = self.run.manifest.rows[name].target, self.run.fit_folder(name, fold, seed)
        with migrate.model_files(target, folder / MODEL) as files:
            model.load(files, examples)
        return model

    def _unloaded(self, name: str, fold: int, seed: int) -> Model:
        row = self.run.manifest.rows[name]
        return self.run.model_class(row)(row.folds[fold].settings, FitContext(seed, self.device))

    def _risks(self, name: str, fold: int, seed: int, examples: Examples) -> Risks:
        calibration = read_calibration(self.run.fit_folder(name, fold, seed))
        return calibration.probabilities(self._logits(name, fold, seed, examples))

    def _logits(self, name: str, fold: int, seed: int, examples: Examples) -> Floats:
        run = self.run
        if run.manifest.rows[name].members:
            return blended(self._risks(member, fold, seed, examples) for member in run.members(fold, seed))
        own = run.as_read_by(name, fold, examples)
        return checked_logits(self.model(name, fold, seed, own), own, len(run.layout.label_names))
