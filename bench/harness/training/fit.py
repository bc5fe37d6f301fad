"""Trains one model once, calibrates it on validation data and keeps its predictions."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bench.core.errors import TrainingError
from bench.core.examples import Examples, Floats
from bench.core.model import FitContext, Model, Settings
from bench.core.predictions import Calibration, Cost, FitReport
from bench.harness.store.fits import MODEL, write_fit
from bench.harness.training.experiment import ModelRun
from bench.harness.training.featurise import SplitExamples
from bench.harness.training.resources import ResourceMonitor
from bench.scoring.calibration import calibrate
from bench.scoring.metrics import macro_mcc

TIMING = {"batch_size": 32, "epochs": 3, "patience": 0}
"""What `--timing` gives every model that has these settings."""


def checked_logits(model: Model, examples: Examples, labels: int) -> Floats:
    with threadpool_limits(model.context.threads):
        logits = np.asarray(model.predict(examples.unlabelled()), np.float32)
    if logits.shape != (len(examples), labels):
        raise TrainingError(f"`predict` gave {logits.ndim} axes or sizes that are not [examples, labels].")
    if not np.isfinite(logits).all():
        raise TrainingError("`predict` gave a logit that is NaN or infinite.")
    return logits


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
    model = model_class(settings, context)
    with threadpool_limits(context.threads):
        monitor = ResourceMonitor(context.device)
        model.fit(splits.train, splits.valid)
        cost = Cost(
            fit_seconds=monitor.lap(),
            trained_examples=len(splits.train) * max(len(model.curve), 1),
            peak_bytes=monitor.peak_bytes(),
            device=monitor.device_name(),
        )
        labels, weights = splits.valid.y, splits.valid.label_weights
        logits = checked_logits(model, splits.valid, labels.shape[1])
        calibration = calibrate(logits, labels, splits.protocol, weights)
    score = macro_mcc(calibration.decisions(logits), labels, weights)
    report = FitReport(cost, score, splits.encode_seconds, model.curve, model.remarks, splits.remarks)
    return FittedModel(model, splits, logits, calibration, report)


def timing_settings(model_run: ModelRun) -> Settings:
    defaults = model_run.model.load().defaults(model_run.experiment.profile)
    return {name: TIMING.get(name, value) for name, value in defaults.items()}
