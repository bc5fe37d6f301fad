"""The units of work. Each carries keys and paths, never data, and reads and writes the store by key."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bench.core.cache import digest
from bench.core.model import Input, Settings
from bench.harness import overlap
from bench.harness.answers import check_trainable, write_answers
from bench.harness.problem import Contender, Problem


@dataclass(frozen=True)
class Job(ABC):
    problem: Problem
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
        return f"{self.problem.task.card.name}: {self.action}"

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


class Prepare(Job):
    action = "prepare the cohort"

    @property
    def key(self) -> str:
        return self.problem.key

    def done(self) -> bool:
        return all(self.problem.store.results.has(kind, self.key) for kind in ("answers", overlap.KIND))

    def run(self) -> None:
        from bench.harness.inputs import cohort_of

        problem, name = self.problem, self.problem.task.card.name
        cohort = cohort_of(problem)
        check_trainable(cohort, name)
        results, cache = problem.store.results, problem.store.cache
        results.build("answers", self.key, partial(write_answers, cohort, name, problem.source, cache))
        results.build(overlap.KIND, self.key, partial(overlap.write_hashes, cohort, cache))


@dataclass(frozen=True)
class Encode(Job):
    input: Input

    @property
    def key(self) -> str:
        return self.problem.input_key(self.input)

    @property
    def action(self) -> str:
        return "run the encoder" if self.input == "encoder" else f"extract {self.input}"

    @property
    def alone(self) -> bool:
        return self.input == "encoder" and self.problem.features.device == "cpu"

    def done(self) -> bool:
        store = self.problem.store
        return store.results.has("featurisers", self.key) and store.cache.has("features", self.key)

    def run(self) -> None:
        from bench.harness.inputs import cohort_of, encode

        encode(self.problem, cohort_of(self.problem), self.input)


@dataclass(frozen=True)
class Study(Job):
    contender: Contender

    @property
    def key(self) -> str:
        return self.contender.study_key

    @property
    def action(self) -> str:
        return f"tune {self.contender.model.card.name}"

    def done(self) -> bool:
        return self.problem.store.results.has("studies", self.key)

    def run(self) -> None:
        from bench.harness.tuning import tune

        def make(folder: Path) -> None:
            tune(self.contender, folder)
            if code := self.contender.model.code:  # the run stays usable after the user's files are changed or moved
                code.save(folder)

        self.problem.store.results.build("studies", self.key, make)


@dataclass(frozen=True)
class Fit(Job):
    """One seed with the study's settings, which are known only once it has ended."""

    contender: Contender
    seed: int = 0
    ablation: str | None = None

    @property
    def key(self) -> str:
        return digest(self.contender.study_key, self.ablation, self.seed)

    @property
    def action(self) -> str:
        return f"fit {self.ablation or self.contender.model.card.name}, seed {self.seed}"

    def settings(self) -> Settings:
        return self.contender.settings(self.ablation)

    def result_key(self) -> str:
        return self.contender.fit_key(self.settings(), self.seed)

    def done(self) -> bool:
        results = self.problem.store.results
        return results.has("studies", self.contender.study_key) and results.has("fits", self.result_key())

    def run(self) -> None:
        from bench.harness.inputs import splits_of
        from bench.harness.training import train

        def make(folder: Path) -> None:
            splits = splits_of(self.problem, self.contender.model.card.inputs)
            train(self.contender, splits, self.settings(), self.seed).save(folder)

        self.problem.store.results.build("fits", self.result_key(), make)


class Time(Fit):
    """A fit with nothing beside it, at the batch size and epochs that all models share."""

    alone = True

    @property
    def key(self) -> str:
        return digest(self.contender.key, self.problem.profile, "timing")

    @property
    def action(self) -> str:
        return f"time {self.contender.model.card.name}"

    def settings(self) -> Settings:
        from bench.harness.training import timing_settings

        return timing_settings(self.contender)

    def result_key(self) -> str:
        return self.key

    def done(self) -> bool:
        return self.problem.store.results.has("fits", self.key)
