"""A study: every model gets the same number of trials, judged by validation MCC.

The best of many trials on a small validation split is often only lucky, so the default settings stay unless a trial
clearly beats them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.core.errors import TrainingError
from bench.core.model import Settings
from bench.harness.store.fits import read_fit
from bench.harness.store.studies import Study
from bench.harness.training.experiment import ModelRun
from bench.harness.training.featurise import SplitExamples, split_examples
from bench.harness.training.fit import train
from bench.harness.training.leader import Decisions, Leader
from bench.utils.progress import progress
from bench.utils.serialise import read_json, to_json

FAILED_SCORE = -1.0


@dataclass(frozen=True)
class Trial:
    score: float
    seconds: float
    decisions: Decisions
    """[validation examples, labels]"""


def _trial(model_run: ModelRun, splits: SplitExamples, settings: Settings, leads: Callable[[Decisions], bool]) -> Trial:
    """A fit of seed 0. One that takes the lead is kept whole, to serve as that seed's fit."""
    results, key = model_run.experiment.store.results, model_run.fit_key(settings, 0)

    def run(folder: Path) -> None:
        if results.has("fits", key):
            fit = read_fit(results.path("fits", key), "valid")
            report, decisions = fit.report, fit.calibration.decisions(fit.logits)
        else:
            trained = train(model_run.model.load(), model_run.context(0), splits, settings)
            report, decisions = trained.report, trained.calibration.decisions(trained.valid_logits)
            if leads(decisions):
                results.build("fits", key, trained.save)
        trial = {"settings": settings, "score": report.score, "seconds": report.cost.fit_seconds}
        (folder / "trial.json").write_text(to_json(trial))
        np.save(folder / "decisions.npy", decisions)

    folder = results.build("trials", key, run)
    trial = read_json(folder / "trial.json")
    return Trial(trial["score"], trial["seconds"], np.load(folder / "decisions.npy"))


def _search(model_run: ModelRun, defaults: Settings) -> Study:
    from bench.harness.training.search import propose

    experiment, space = model_run.experiment, model_run.model.load().space
    splits = split_examples(model_run)
    finished: list[tuple[Settings, float]] = []
    errors: list[TrainingError] = []
    winner, leader, total = defaults, Leader(splits.valid), 0.0
    with progress(f"Trials of {model_run.model.card.name}", model_run.trials) as advance:
        while len(finished) < model_run.trials:
            settings = {**defaults, **propose(space, experiment.profile, finished)} if finished else defaults
            try:
                trial = _trial(model_run, splits, settings, leader.beaten_by)
            except TrainingError as error:  # a setting that diverges is a poor trial, not a failed model
                errors.append(error)
                finished.append((settings, FAILED_SCORE))
            else:
                if leader.beaten_by(trial.decisions):
                    winner, leader = settings, leader.replaced_by(trial.decisions)
                finished.append((settings, trial.score))
                total += trial.seconds
            advance(1)
    if len(errors) == model_run.trials:
        raise errors[0]
    remarks = [f"{len(errors)} of {model_run.trials} trials failed: {errors[0]}"] if errors else []
    return Study(dict(winner), total, remarks)


def tune(model_run: ModelRun, folder: Path) -> None:
    model = model_run.model.load()
    defaults = model.defaults(model_run.experiment.profile)
    searched = any(setting.between or setting.among for setting in model.space.values())
    study = _search(model_run, defaults) if searched and model_run.trials else Study(defaults)
    study.save(folder)
