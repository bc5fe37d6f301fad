"""Learns and applies each featuriser once for an experiment, and gives a model its examples."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from bench.core.cohort import SPLITS, Cohort
from bench.core.examples import Encoded, Examples, Terms
from bench.core.model import Input
from bench.harness.training.cohorts import check_unchanged, prepare
from bench.harness.training.experiment import Experiment
from bench.learn.features import examples_of, featuriser
from bench.utils.cache import read_json, to_json
from bench.utils.cores import cores


@dataclass(frozen=True)
class Encoding:
    features: Terms | Encoded
    seconds: float
    remarks: list[str]


@dataclass(frozen=True)
class Splits:
    train: Examples
    valid: Examples
    test: Examples
    """Without labels."""
    protocol: str
    encode_seconds: float
    remarks: list[str]


def cohort_of(experiment: Experiment) -> Cohort:
    return prepare(experiment.store, experiment.task, experiment.source, experiment.options, experiment.key)


def encode(experiment: Experiment, cohort: Cohort, name: Input) -> Encoding:
    store, key = experiment.store, experiment.input_key(name)
    learner = featuriser(name, experiment.features, store.cache)
    # Threads change what training gives, but only the speed of applying.
    applier = featuriser(name, replace(experiment.features, threads=cores()), store.cache)

    def check_terminology() -> None:
        if experiment.options.terminology:
            check_unchanged(store.cache, experiment.task, experiment.source, experiment.options, experiment.key)

    def learn(folder: Path) -> None:
        start = time.perf_counter()
        (folder / "learned").mkdir()
        learner.learn(cohort, folder / "learned")
        (folder / "seconds.json").write_text(to_json(time.perf_counter() - start))
        check_terminology()

    kept = store.results.build("featurisers", key, learn)

    def apply(folder: Path) -> None:
        start = time.perf_counter() - read_json(kept / "seconds.json")
        (folder / "applied").mkdir()
        remarks = applier.apply(kept / "learned", cohort, folder / "applied")
        (folder / "encoding.json").write_text(to_json({"seconds": time.perf_counter() - start, "remarks": remarks}))
        check_terminology()

    applied = store.cache.build("features", key, apply)
    return Encoding(learner.open(kept / "learned", applied / "applied"), **read_json(applied / "encoding.json"))


def splits_of(experiment: Experiment, names: Iterable[Input]) -> Splits:
    cohort = cohort_of(experiment)
    encodings = {name: encode(experiment, cohort, name) for name in names}
    examples = examples_of(
        cohort, {name: encoding.features for name, encoding in encodings.items()}, experiment.store.cache
    )
    train, valid, test = (examples.take(cohort.rows(split)) for split in SPLITS)
    return Splits(
        train,
        valid,
        test.unlabelled(),
        cohort.traits.protocol,
        sum(encoding.seconds for encoding in encodings.values()),
        [remark for encoding in encodings.values() for remark in encoding.remarks],
    )
