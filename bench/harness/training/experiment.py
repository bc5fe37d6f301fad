"""A task on a dataset, and a model on that: everything that decides a result, as keys and paths."""

from collections.abc import Mapping
from dataclasses import dataclass

from bench.core import versions
from bench.core.features import FeatureOptions
from bench.core.model import Input, ModelCard, Profile, Settings
from bench.core.records import Source
from bench.core.registry import Entry
from bench.core.task import TaskCard, TaskOptions
from bench.harness.store.folder import Store
from bench.utils.cache import digest, read_json


@dataclass(frozen=True)
class Experiment:
    store: Store
    task: Entry[TaskCard]
    source: Source
    options: TaskOptions
    features: FeatureOptions
    profile: Profile
    key: str
    """The cohort's key."""
    encoder_hash: str

    def input_key(self, name: Input) -> str:
        features = self.features
        key = digest(versions.FEATURES, self.key, name, features.max_tokens)
        if name != "encoder":
            return key
        threads = features.threads if features.encoder_mode == "staged" else None
        stages = versions.ENCODER, versions.TRAINING
        return digest(key, stages, self.encoder_hash, features.encoder_mode, features.device, threads)


@dataclass(frozen=True)
class ModelRun:
    """One model on one experiment."""

    experiment: Experiment
    model: Entry[ModelCard]
    trials: int
    key: str
    """All that decides a fit, but for its settings and seed."""

    @classmethod
    def of(cls, experiment: Experiment, model: Entry[ModelCard], trials: int) -> "ModelRun":
        key = digest(
            versions.TRAINING,
            versions.SCORING,
            experiment.key,
            [experiment.input_key(name) for name in model.card.inputs],
            model.card.name,
            model.source_hash(),
            experiment.features.device,
            experiment.features.threads,
        )
        return cls(experiment, model, trials, key)

    @property
    def study_key(self) -> str:
        return digest(self.key, self.experiment.profile, self.trials)

    def study(self) -> Settings:
        """What the finished study found: `settings`, `seconds` and `remarks`."""
        found: Settings = read_json(self.experiment.store.results.path("studies", self.study_key) / "study.json")
        return found

    def settings(self, ablation: str | None) -> Settings:
        overrides: Mapping[str, object] = self.model.card.ablations[ablation] if ablation else {}
        return {**self.study()["settings"], **overrides}

    def fit_key(self, settings: Settings, seed: int) -> str:
        return digest(self.key, settings, seed if self.model.card.seeded else 0)
