"""From a cohort to the examples that a model is given. `run` learns each featuriser first; `predict` has it stored."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bench.core.cohort import SPLITS, Cohort
from bench.core.examples import Examples
from bench.core.features import FeatureOptions
from bench.core.inputs import Input
from bench.harness.store.folder import Store
from bench.harness.training.cohorts import check_unchanged, cohort_of
from bench.harness.training.experiment import Experiment, ModelRun
from bench.harness.training.shares import with_share
from bench.learn.features import examples_of, featuriser
from bench.utils.cache import Cache
from bench.utils.cores import cores
from bench.utils.serialise import read_json, to_json

LEARNED = "learned"
"""The part of a stored featuriser that an export shares."""


@dataclass(frozen=True)
class Features:
    """One input of a cohort."""

    values: Input
    seconds: float
    remarks: list[str]


@dataclass(frozen=True)
class SplitExamples:
    train: Examples
    valid: Examples
    test: Examples
    """Without labels."""
    pooled: Examples | None
    """`train`, then `valid`. None where the two are not alike, or where a paper's split must be kept."""
    protocol: str
    encode_seconds: float
    remarks: list[str]


def apply_featuriser(
    name: str,
    stored: Path,
    cohort: Cohort,
    options: FeatureOptions,
    cache: Cache,
    check: Callable[[], None] = lambda: None,
) -> Features:
    """Apply a stored featuriser to the one cohort that this cache holds for it. `check` may refuse the result."""
    # Threads change what training gives, but only the speed of applying.
    applier = featuriser(name, replace(options, threads=cores()), cache)

    def apply(folder: Path) -> None:
        start = time.perf_counter()
        (folder / "applied").mkdir()
        remarks = applier.apply(stored / LEARNED, cohort, folder / "applied")
        (folder / "encoding.json").write_text(to_json({"seconds": time.perf_counter() - start, "remarks": remarks}))
        check()

    folder = replace(cache, also_read=None).build("features", stored.name, apply)
    return Features(applier.open(stored / LEARNED, folder / "applied"), **read_json(folder / "encoding.json"))


@dataclass(frozen=True)
class Featurisation:
    """Learns inputs from one cohort's training examples, and applies them to all. Each is kept under a given key."""

    store: Store
    cohort: Cohort
    options: FeatureOptions
    check: Callable[[], None] = lambda: None
    """It may refuse a result before that is stored."""

    @classmethod
    def of(cls, experiment: Experiment) -> "Featurisation":
        def check() -> None:
            if experiment.options.terminology:
                check_unchanged(experiment)

        return cls(experiment.store, with_share(cohort_of(experiment), experiment.share), experiment.features, check)

    def features(self, name: str, key: str) -> Features:
        def learn(folder: Path) -> None:
            start = time.perf_counter()
            (folder / LEARNED).mkdir()
            featuriser(name, self.options, self.store.cache).learn(self.cohort, folder / LEARNED)
            (folder / "seconds.json").write_text(to_json(time.perf_counter() - start))
            self.check()

        stored = self.store.results.build("featurisers", key, learn)
        features = apply_featuriser(name, stored, self.cohort, self.options, self.store.cache, self.check)
        return replace(features, seconds=features.seconds + read_json(stored / "seconds.json"))

    def split_examples(self, keys: Mapping[str, str]) -> SplitExamples:
        """With the inputs that `keys` names."""
        cohort, features = self.cohort, {name: self.features(name, key) for name, key in keys.items()}
        examples = examples_of(cohort, {name: each.values for name, each in features.items()}, self.store.cache)
        train, valid, test = (examples.take(cohort.rows(split)) for split in SPLITS)
        alike = cohort.traits.protocol == "strict" and not cohort.traits.daily
        return SplitExamples(
            train,
            valid,
            test.unlabelled(),
            examples.take(np.append(train.rows, valid.rows)) if alike else None,
            cohort.traits.protocol,
            sum(each.seconds for each in features.values()),
            [remark for each in features.values() for remark in each.remarks],
        )


def split_examples(run: ModelRun) -> SplitExamples:
    return Featurisation.of(run.experiment).split_examples(run.input_keys)
