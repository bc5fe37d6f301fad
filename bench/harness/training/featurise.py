"""From a cohort to the examples that a model is given. `run` learns each featuriser first; `predict` has it stored."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from bench.core.cohort import SPLITS, Cohort
from bench.core.examples import Examples, Input
from bench.core.features import FeatureOptions
from bench.harness.training.cohorts import check_unchanged, cohort_of
from bench.harness.training.experiment import Experiment
from bench.learn.features import examples_of, featuriser
from bench.utils.cache import Cache, read_json, to_json
from bench.utils.cores import cores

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

    folder = Cache(cache.root).build("features", stored.name, apply)
    return Features(applier.open(stored / LEARNED, folder / "applied"), **read_json(folder / "encoding.json"))


def featurise(experiment: Experiment, cohort: Cohort, name: str) -> Features:
    """Learn one input from the training examples, and apply it to all."""
    store, options = experiment.store, experiment.features

    def check() -> None:
        if options.terminology:
            check_unchanged(experiment)

    def learn(folder: Path) -> None:
        start = time.perf_counter()
        (folder / LEARNED).mkdir()
        featuriser(name, options, store.cache).learn(cohort, folder / LEARNED)
        (folder / "seconds.json").write_text(to_json(time.perf_counter() - start))
        check()

    stored = store.results.build("featurisers", experiment.input_key(name), learn)
    features = apply_featuriser(name, stored, cohort, options, store.cache, check)
    return replace(features, seconds=features.seconds + read_json(stored / "seconds.json"))


def split_examples(experiment: Experiment, inputs: Iterable[str]) -> SplitExamples:
    cohort = cohort_of(experiment)
    features = {name: featurise(experiment, cohort, name) for name in inputs}
    examples = examples_of(cohort, {name: each.values for name, each in features.items()}, experiment.store.cache)
    train, valid, test = (examples.take(cohort.rows(split)) for split in SPLITS)
    return SplitExamples(
        train,
        valid,
        test.unlabelled(),
        cohort.traits.protocol,
        sum(each.seconds for each in features.values()),
        [remark for each in features.values() for remark in each.remarks],
    )
