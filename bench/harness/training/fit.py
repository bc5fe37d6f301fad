"""Trains one model once, calibrates it on validation data and keeps its predictions."""

import sys
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController, threadpool_limits

from bench.core.errors import TrainingError
from bench.core.examples import Examples
from bench.core.model import FitContext, Model, Settings
from bench.core.predictions import Calibration, Cost, FitReport
from bench.harness.store.fits import MODEL, write_fit
from bench.harness.training.experiment import ModelRun
from bench.harness.training.featurise import SplitExamples
from bench.harness.training.resources import ResourceMonitor
from bench.scoring.calibration import calibrate
from bench.scoring.metrics import macro_auroc, macro_mcc
from bench.utils.arrays import Floats

TIMING = {"batch_size": 32, "epochs": 3, "patience": 0, "budget": 0}
"""What `--timing` gives every model that has these settings."""


def _checked(logits: Floats | None, examples: Examples, labels: int, source: str) -> Floats:
    checked = np.asarray(logits, np.float32)
    if checked.shape != (len(examples), labels):
        raise TrainingError(f"`{source}` gave {checked.ndim} axes or sizes that are not [examples, labels].")
    if not np.isfinite(checked).all():
        raise TrainingError(f"`{source}` gave a logit that is NaN or infinite.")
    return checked


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """The libraries' thread pools. Finding them is slow, so it is repeated only when the number of modules changes."""
    return ThreadpoolController()


def checked_logits(model: Model, examples: Examples, labels: int) -> Floats:
    with _thread_pools(len(sys.modules)).limit(limits=model.context.threads):
        return _checked(model.predict(examples.unlabelled()), examples, labels, "predict")


@dataclass(frozen=True)
class FittedModel:
    model: Model
    splits: SplitExamples
    valid_logits: Floats
    calibration: Calibration
    report: FitReport

    def save(self, folder: Path) -> None:
        model, valid, test = self.model, self.splits.valid.unlabelled(), self.splits.test
        monitor = ResourceMonitor(model.context.device)
        test_logits = checked_logits(model, test, self.valid_logits.shape[1])
        cost = replace(self.report.cost, predict_seconds=monitor.lap(), predicted_examples=len(test))
        with threadpool_limits(model.context.threads):
            outputs = {"valid": (self.valid_logits, model.clusters(valid)), "test": (test_logits, model.clusters(test))}
        write_fit(folder, replace(self.report, cost=cost), self.calibration, outputs)
        (folder / MODEL).mkdir()
        model.save(folder / MODEL)


def train(model_class: type[Model], context: FitContext, splits: SplitExamples, settings: Settings) -> FittedModel:
    """Fit a model and calibrate it.

    A model that cross-fits learns from the validation examples too, and is calibrated on all of its examples.
    """
    model, valid, count = model_class(settings, context), splits.valid, splits.valid.y.shape[1]
    pooled = splits.pooled if model.card.cross_fits else None
    learning, held = (splits.train, valid) if pooled is None else (pooled, valid.take(np.arange(0)))
    with threadpool_limits(context.threads):
        monitor = ResourceMonitor(context.device)
        model.fit(learning, held)
        cost = Cost(
            fit_seconds=monitor.lap(),
            trained_examples=len(learning) * max(len(model.curve), 1),
            peak_bytes=monitor.peak_bytes(),
            device=monitor.device_name(),
        )
        if pooled is None:
            judged, logits = valid, checked_logits(model, valid, count)
        else:
            judged, logits = pooled, _checked(model.cross_fitted, pooled, count, "cross_fitted")
        calibration = calibrate(logits, judged.y, splits.protocol, judged.label_weights)
    auroc = None if pooled is None else macro_auroc(logits, pooled.y, pooled.label_weights)
    logits = logits[len(judged) - len(valid) :]
    score = macro_mcc(calibration.decisions(logits), valid.y, valid.label_weights)
    report = FitReport(
        cost, score, splits.encode_seconds, model.curve, model.remarks, splits.remarks, cross_validated_auroc=auroc
    )
    return FittedModel(model, splits, logits, calibration, report)


def timing_settings(model_run: ModelRun) -> Settings:
    defaults = model_run.model.load().defaults(model_run.experiment.profile)
    return {name: TIMING.get(name, value) for name, value in defaults.items()}
