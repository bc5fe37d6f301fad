"""Scores new notes with a trained row."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.core.examples import Encoded, Examples, Floats, Terms
from bench.core.features import FeatureOptions
from bench.core.records import ReadOptions, Source
from bench.core.results import Cost
from bench.harness.boards.load import stored
from bench.harness.inference.new_data import new_cohort, task_for
from bench.harness.inference.stored_run import TrainedRow
from bench.harness.options import local_device
from bench.harness.store.fits import read_calibration
from bench.harness.store.folder import Store
from bench.harness.training.cohorts import content_of
from bench.harness.training.ensemble import blended
from bench.harness.training.fit import checked_logits
from bench.harness.training.resources import ResourceMonitor
from bench.harness.training.sources import source_for
from bench.learn.features import examples_of, featuriser
from bench.records import recognise
from bench.utils.cores import cores


def probability_table(patient_id: object, time: object, names: Sequence[str], risks: NDArray[np.float64]) -> pa.Table:
    own = "patient_id", "time"
    return pa.table([patient_id, time, *risks.T], [*own, *(f"label:{name}" if name in own else name for name in names)])


def mean_probabilities(trained: TrainedRow, logits: Sequence[Floats]) -> NDArray[np.float64]:
    """The mean over seeds of each seed's calibrated probabilities."""
    calibrations = (read_calibration(trained.fit_folder(trained.name, seed)) for seed in range(len(logits)))
    return np.asarray(np.mean([c.probabilities(x) for c, x in zip(calibrations, logits, strict=True)], 0))


@dataclass(frozen=True)
class Scored:
    """New data with a trained row's predictions."""

    store: Store
    trained: TrainedRow
    source: Source
    cohort: Cohort
    examples: Examples
    """With their inputs by featuriser key, for `TrainedRow.as_read_by`."""
    logits: list[Floats]
    """For each seed."""
    cost: Cost
    device: str
    terminology: Path | None

    def probabilities(self) -> NDArray[np.float64]:
        return mean_probabilities(self.trained, self.logits)

    def table(self) -> pa.Table:
        examples, names = self.cohort.examples, self.trained.manifest.head["label_names"]
        return probability_table(examples["patient_id"], examples["time"], names, self.probabilities())


def _terminology(store: Store, trained: TrainedRow, given: Path | None) -> Path | None:
    manifest = trained.manifest
    kept = manifest.task_options["terminology"]
    path = given.expanduser() if given else Path(kept) if kept and Path(kept).exists() else None
    if content_of("--terminology", path, store.cache) != manifest.terminology_hash:
        if manifest.terminology_hash is None:
            raise UserError("The model was trained without a terminology.", "Leave --terminology out.")
        name = manifest.head["terminology"]
        raise UserError(
            f"The model was trained with the terminology '{name}'.", "Give the same one with --terminology."
        )
    return path


def _logits(trained: TrainedRow, seed: int, examples: Examples, device: str) -> Floats:
    labels = len(trained.manifest.head["label_names"])
    inputs = {name: trained.as_read_by(name, examples) for name in trained.members(seed)}
    logits = {name: checked_logits(trained.model(name, seed, own, device), own, labels) for name, own in inputs.items()}
    if not trained.row.members:
        return logits[trained.name]
    return blended(read_calibration(trained.fit_folder(name, seed)).probabilities(x) for name, x in logits.items())


def seed_logits(trained: TrainedRow, examples: Examples, device: str) -> list[Floats]:
    return [_logits(trained, seed, examples, device) for seed in range(len(trained.row.fits))]


@contextmanager
def score(
    store: Store,
    trained: TrainedRow,
    task: str | None,
    data: Sequence[Path],
    read: ReadOptions,
    terminology: Path | None,
    device: str,
) -> Iterator[Scored]:
    """The features of the new notes last as long as the context."""
    terminology = _terminology(store, trained, terminology)
    entry = task_for(store, trained, task, recognise(data, read))
    source = source_for(entry.card, data, read, store.cache)
    device = local_device(device)
    cohort = new_cohort(store, trained, entry, source, terminology)
    options = FeatureOptions(terminology=terminology, device=device, threads=cores())
    with tempfile.TemporaryDirectory(dir=store.cache.root, prefix=".") as scratch:
        inputs: dict[str, Terms | Encoded] = {}
        kinds = {key: name for row in trained.needed().values() for name, key in row.featurisers.items()}
        for key, name in kinds.items():
            learned, applied = stored(trained.results, "featurisers", key) / "learned", Path(scratch, key)
            applied.mkdir()
            reader = featuriser(name, options, store.cache)
            reader.apply(learned, cohort, applied)
            inputs[key] = reader.open(learned, applied)
        examples, monitor = examples_of(cohort, inputs).unlabelled(), ResourceMonitor(device)
        logits = seed_logits(trained, examples, device)
        cost = Cost(0, monitor.lap() / len(logits), 0, len(examples), monitor.peak_bytes(), monitor.device_name())
        yield Scored(store, trained, source, cohort, examples, logits, cost, device, terminology)
