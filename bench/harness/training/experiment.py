"""Everything that decides a result, as keys and paths: a task on one fold of a dataset, and a model on that."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bench.core import versions
from bench.core.features import FEATURISERS, FeatureOptions, Profile
from bench.core.model import FitContext, ModelCard, Settings
from bench.core.records import Source
from bench.core.registry import Entry
from bench.core.task import TaskCard, TaskOptions
from bench.harness.pretrained import Pretrained
from bench.harness.store.cohort_info import CohortInfo
from bench.harness.store.folder import Store
from bench.harness.store.ground_truth import read_cohort_info
from bench.harness.store.studies import Study
from bench.utils.serialise import digest


@dataclass(frozen=True)
class Experiment:
    """A task on one fold of a dataset. Folds share nothing that is learned."""

    store: Store
    task: Entry[TaskCard]
    source: Source
    options: TaskOptions
    features: FeatureOptions
    cohorts_key: str
    """What `cohorts_key` gave when the run began. It is the same for all folds."""
    encoder: Pretrained | None = None
    llm: Pretrained | None = None
    share: float = 1.0
    """The part of the training and validation people that is learned from."""

    def using(self, encoder: Pretrained | None, llm: Pretrained | None) -> "Experiment":
        """The same fold, for a model that reads these."""
        folders = replace(self.features, encoder=encoder.folder if encoder else None, llm=llm.folder if llm else None)
        return replace(self, features=folders, encoder=encoder, llm=llm)

    @property
    def profile(self) -> Profile:
        return self.features.profile

    @property
    def key(self) -> str:
        """The key of this fold's cohort."""
        return digest(self.cohorts_key, self.options.fold)

    def info(self) -> CohortInfo:
        """The description of this fold's cohort, which must have been prepared."""
        return read_cohort_info(self.store.results, self.key)

    def folds(self) -> list["Experiment"]:
        """Every fold, given one whose cohort has been prepared. The task decides how many there are."""
        return [replace(self, options=replace(self.options, fold=fold)) for fold in range(self.info().folds)]

    def for_input(self, name: str) -> "Experiment":
        """The experiment in which this input is made. A model that is not fine-tuned serves every share alike."""
        learns = not self.pretrained(name) or (name, self.features.encoder_mode) == ("encoder", "staged")
        return self if learns else replace(self, share=1.0)

    def input_key(self, name: str) -> str:
        features = self.features
        key = digest(versions.FEATURES, self.key, name, features.max_tokens)
        model, share = self.pretrained(name), self.for_input(name).share
        key = key if share == 1 else digest(key, share)
        key = digest(key, features.profile) if FEATURISERS[name].by_profile else key
        if not model:
            return digest(key, features.min_people)
        key = digest(key, versions.ENCODER, model.hash, features.device)
        if name == "encoder":
            threads = features.threads if features.encoder_mode == "staged" else None
            return digest(key, versions.TRAINING, features.encoder_mode, threads)
        return digest(key, model.name, features.descriptions if name == "llm_logits" else None)

    def pretrained(self, input: str) -> Pretrained | None:
        """The model that this input runs, if it runs one."""
        return {"encoder": self.encoder, "llm": self.llm}.get(FEATURISERS[input].pretrained)


@dataclass(frozen=True)
class ModelRun:
    """One model in one experiment."""

    experiment: Experiment
    model: Entry[ModelCard]
    trials: int
    key: str
    """All that decides a fit, but for its settings and seed."""
    tuned_as: str = ""
    """On a share of the people, the key of the whole run, whose settings it takes."""

    @classmethod
    def each(cls, folds: list[Experiment], model: Entry[ModelCard], trials: int) -> list["ModelRun"]:
        """The model in each fold."""
        code = digest(versions.TRAINING, versions.SCORING, model.card.name, model.source_hash())

        def key(fold: Experiment) -> str:
            inputs = [fold.input_key(name) for name in model.card.inputs]
            return digest(code, fold.key, inputs, fold.features.device, fold.features.threads)

        return [cls(fold, model, trials, key(fold)) for fold in folds]

    def on_share(self, share: float) -> "ModelRun":
        experiment = replace(self.experiment, share=share)
        return replace(self, experiment=experiment, key=digest(self.key, share), tuned_as=self.key)

    @property
    def input_keys(self) -> dict[str, str]:
        return {name: self.experiment.input_key(name) for name in self.model.card.inputs}

    @property
    def study_key(self) -> str:
        return digest(self.tuned_as or self.key, self.experiment.profile, self.trials)

    def settings(self, ablation: str | None) -> Settings:
        """What the finished study chose, with an ablation's changes."""
        overrides: Mapping[str, object] = self.model.card.ablations[ablation] if ablation else {}
        return {**Study.load(self.experiment.store.results.path("studies", self.study_key)).settings, **overrides}

    def context(self, seed: int) -> FitContext:
        features = self.experiment.features
        return FitContext(seed, features.device, features.threads, features.min_people)

    def fit_key(self, settings: Settings, seed: int) -> str:
        return digest(self.key, settings, seed if self.model.card.seeded else 0)
