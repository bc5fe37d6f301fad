"""A study: every model gets the same number of trials, judged by validation MCC."""

import math
from pathlib import Path

from bench.core.cache import read_json, to_json
from bench.core.errors import TrainingError
from bench.core.model import Settings
from bench.core.progress import progress
from bench.harness.fits import read_report
from bench.harness.inputs import Splits, splits_of
from bench.harness.problem import Contender
from bench.harness.training import train

FAILED_SCORE = -1.0


def _trial(contender: Contender, splits: Splits, settings: Settings, best: float) -> tuple[float, float]:
    """The score and seconds of seed 0. A trial that takes the lead is kept whole, to serve as that seed's fit."""
    results, key = contender.problem.store.results, contender.fit_key(settings, 0)

    def run(folder: Path) -> None:
        if results.has("fits", key):
            report = read_report(results.path("fits", key))
        else:
            trained = train(contender, splits, settings, 0)
            report = trained.report
            if report.score > best:
                results.build("fits", key, trained.save)
        trial = {"settings": settings, "score": report.score, "seconds": report.cost.fit_seconds}
        (folder / "trial.json").write_text(to_json(trial))

    trial = read_json(results.build("trials", key, run) / "trial.json")
    return trial["score"], trial["seconds"]


def _search(contender: Contender, defaults: Settings) -> Settings:
    from bench.harness.search import propose

    problem, space = contender.problem, contender.model.load().space
    splits = splits_of(problem, contender.model.card.inputs)
    finished: list[tuple[Settings, float]] = []
    errors: list[TrainingError] = []
    winner, best, total = defaults, -math.inf, 0.0
    with progress(f"Trials of {contender.model.card.name}", contender.trials) as advance:
        while len(finished) < contender.trials:
            settings = {**defaults, **propose(space, problem.profile, finished)} if finished else defaults
            try:
                score, seconds = _trial(contender, splits, settings, best)
            except TrainingError as error:  # a setting that diverges is a poor trial, not a failed model
                errors.append(error)
                score, seconds = FAILED_SCORE, 0.0
            if score > best:
                winner, best = settings, score
            finished.append((settings, score))
            total += seconds
            advance(1)
    if len(errors) == contender.trials:
        raise errors[0]
    remarks = [f"{len(errors)} of {contender.trials} trials failed: {errors[0]}"] if errors else []
    return {"settings": winner, "seconds": total, "remarks": remarks}


def tune(contender: Contender, folder: Path) -> None:
    model = contender.model.load()
    defaults = model.defaults(contender.problem.profile)
    searched = any(setting.between or setting.among for setting in model.space.values())
    untuned = {"settings": defaults, "seconds": 0.0, "remarks": []}
    (folder / "study.json").write_text(
        to_json(_search(contender, defaults) if searched and contender.trials else untuned)
    )
