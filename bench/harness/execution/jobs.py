"""The units of work. Each carries keys and paths, never data, and reads and writes the store by key."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from bench.core.model import Settings
from bench.harness.training.experiment import Experiment, ModelRun
from bench.harness.training.prepare import is_prepared, prepare
from bench.utils.serialise import digest


@dataclass(frozen=True)
class Job(ABC):
    experiment: Experiment
    needs: tuple[str, ...] = field(default=(), kw_only=True)
    """The keys of the jobs that must end first."""

    @property
    @abstractmethod
    def key(self) -> str: ...

    @property
    @abstractmethod
    def action(self) -> str: ...

    @property
    def label(self) -> str:
        fold = self.experiment.options.fold
        share = f", {self.experiment.share:.1%} of the people" * (self.experiment.share < 1)
        return f"{self.experiment.task.card.name}{f', fold {fold}' if fold else ''}{share}: {self.action}"

    @property
    def alone(self) -> bool:
        """Whether it needs this machine to itself."""
        return False

    def after(self, failures: Mapping[str, str]) -> "Job | None":
        """The job to run once these of its needs have failed, or None if it fails with them."""
        return None if failures else self

    @abstractmethod
    def done(self) -> bool: ...

    @abstractmethod
    def run(self) -> None: ...


class PrepareJob(Job):
    action = "prepare the cohort"

    @property
    def key(self) -> str:
        return self.experiment.key

    def done(self) -> bool:
        return is_prepared(self.experiment)

    def run(self) -> None:
        prepare(self.experiment)


@dataclass(frozen=True)
class FeaturiseJob(Job):
    input: str

    @property
    def key(self) -> str:
        return self.experiment.input_key(self.input)

    @property
    def action(self) -> str:
        model = self.experiment.pretrained(self.input)
        action = "run the encoder" if self.input == "encoder" else f"extract {self.input}"
        return f"{action} ({model.variant})" if model and model.variant else action

    @property
    def alone(self) -> bool:
        return bool(self.experiment.pretrained(self.input)) and self.experiment.features.device == "cpu"

    def done(self) -> bool:
        store = self.experiment.store
        return store.results.has("featurisers", self.key) and store.cache.has("features", self.key)

    def run(self) -> None:
        from bench.harness.training.featurise import Featurisation

        Featurisation.of(self.experiment).features(self.input, self.key)


@dataclass(frozen=True)
class TuneJob(Job):
    model_run: ModelRun

    @classmethod
    def of(cls, run: ModelRun) -> "TuneJob":
        return cls(run.experiment, run, needs=tuple(run.input_keys.values()))

    @property
    def key(self) -> str:
        return self.model_run.study_key

    @property
    def action(self) -> str:
        return f"tune {self.model_run.model.card.name}"

    def done(self) -> bool:
        return self.experiment.store.results.has("studies", self.key)

    def run(self) -> None:
        from bench.harness.training.tuning import tune

        def make(folder: Path) -> None:
            tune(self.model_run, folder)
            if code := self.model_run.model.code:  # the run stays usable after the user's files are changed or moved
                code.save(folder)

        self.experiment.store.results.build("studies", self.key, make)


@dataclass(frozen=True)
class FitJob(Job):
    """One seed with the study's settings, which are known only once it has ended."""

    model_run: ModelRun
    seed: int = 0
    ablation: str | None = None

    @classmethod
    def of(cls, run: ModelRun, seed: int = 0, ablation: str | None = None) -> Self:
        return cls(run.experiment, run, seed, ablation, needs=(run.study_key, *run.input_keys.values()))

    @property
    def key(self) -> str:
        return digest(self.model_run.study_key, self.ablation, self.seed)

    @property
    def action(self) -> str:
        return f"fit {self.ablation or self.model_run.model.card.name}, seed {self.seed}"

    def settings(self) -> Settings:
        return self.model_run.settings(self.ablation)

    def result_key(self) -> str:
        return self.model_run.fit_key(self.settings(), self.seed)

    def done(self) -> bool:
        results = self.experiment.store.results
        return results.has("studies", self.model_run.study_key) and results.has("fits", self.result_key())

    def run(self) -> None:
        from bench.harness.training.featurise import split_examples
        from bench.harness.training.fit import train

        def make(folder: Path) -> None:
            run = self.model_run
            train(run.model.load(), run.context(self.seed), split_examples(run), self.settings()).save(folder)

        self.experiment.store.results.build("fits", self.result_key(), make)


class ShareJob(FitJob):
    """One seed on a share of the people, with the settings that were tuned on all of them."""

    @property
    def key(self) -> str:
        return digest(super().key, self.experiment.share)


class TimingJob(FitJob):
    """A fit with nothing beside it, at the batch size and epochs that all models share."""

    alone = True

    @property
    def key(self) -> str:
        return digest(self.model_run.key, self.experiment.profile, "timing")

    @property
    def action(self) -> str:
        return f"time {self.model_run.model.card.name}"

    def settings(self) -> Settings:
        from bench.harness.training.fit import timing_settings

        return timing_settings(self.model_run)

    def result_key(self) -> str:
        return self.key

    def done(self) -> bool:
        return self.experiment.store.results.has("fits", self.key)
