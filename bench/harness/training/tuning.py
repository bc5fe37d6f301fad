"""A study: every model gets the same number of trials, judged by validation MCC."""

import math
from pathlib import Path

from bench.core.errors import TrainingError
from bench.core.model import Settings
from bench.harness.store.fits import read_report
from bench.harness.store.studies import Study
from bench.harness.training.experiment import ModelRun
from bench.harness.training.featurise import SplitExamples, split_examples
from bench.harness.training.fit import train
from bench.utils.cache import read_json, to_json
from bench.utils.progress import progress

FAILED_SCORE = -1.0


def _trial(model_run: ModelRun, splits: SplitExamples, settings: Settings, best: float) -> tuple[float, float]:
    """The score and seconds of seed 0. A trial that takes the lead is kept whole, to serve as that seed's fit."""
    results, key = model_run.experiment.store.results, model_run.fit_key(settings, 0)

    def run(folder: Path) -> None:
        if results.has("fits", key):
            report = read_report(results.path("fits", key))
        else:
            trained = train(model_run.model.load(), model_run.context(0), splits, settings)
            report = trained.report
            if (report.score or 0) > best:
                results.build("fits", key, trained.save)
        trial = {"settings": settings, "score": report.score, "seconds": report.cost.fit_seconds}
        (folder / "trial.json").write_text(to_json(trial))

    trial = read_json(results.build("trials", key, run) / "trial.json")
    return trial["score"], trial["seconds"]


def _search(model_run: ModelRun, defaults: Settings) -> Study:
    from bench.harness.training.search import propose

    experiment, space = model_run.experiment, model_run.model.load().space
    splits = split_examples(model_run)
    finished: list[tuple[Settings, float]] = []
    errors: list[TrainingError] = []
    winner, best, total = defaults, -math.inf, 0.0
    with progress(f"Trials of {model_run.model.card.name}", model_run.trials) as advance:
        while len(finished) < model_run.trials:
            settings = {**defaults, **propose(space, experiment.profile, finished)} if finished else defaults
            try:
                score, seconds = _trial(model_run, splits, settings, best)
            except TrainingError as error:  # a setting that diverges is a poor trial, not a failed model
                errors.append(error)
                score, seconds = FAILED_SCORE, 0.0
            if score > best:
                winner, best = settings, score
            finished.append((settings, score))
            total += seconds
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
