"""Proposes a trial's settings from the trials before it, so that a resumed study equals an unbroken one."""

from collections.abc import Mapping, Sequence

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from bench.core.features import Profile
from bench.core.model import Setting, Settings

RANDOM_TRIALS = 8
"""Trials that are drawn at random before TPE has enough to model."""


def _distribution(setting: Setting, profile: Profile) -> BaseDistribution | None:
    """Where a setting is searched, widened to hold its default and its early values."""
    given = setting.start(profile), *setting.early
    if choices := (profile == "quick" and setting.quick_among) or setting.among:
        return CategoricalDistribution((*dict.fromkeys(value for value in given if value not in choices), *choices))
    if setting.between is None:
        return None
    low, high = min(*setting.between, *map(float, given)), max(*setting.between, *map(float, given))
    if all(isinstance(number, int) for number in (setting.default, *setting.between)):
        return IntDistribution(int(low), int(high), log=setting.log)
    return FloatDistribution(low, high, log=setting.log)


def propose(space: Mapping[str, Setting], profile: Profile, finished: Sequence[tuple[Settings, float]]) -> Settings:
    """The searched settings of the next trial, given each finished trial's settings and score."""
    turn = len(finished) - 1
    if early := {name: setting.early[turn] for name, setting in space.items() if 0 <= turn < len(setting.early)}:
        return early
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    searched = {name: found for name, setting in space.items() if (found := _distribution(setting, profile))}
    sampler = optuna.samplers.TPESampler(seed=len(finished), n_startup_trials=RANDOM_TRIALS)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for settings, score in finished:
        params = {name: settings[name] for name in searched}
        study.add_trial(optuna.trial.create_trial(params=params, distributions=searched, value=score))
    return study.ask(searched).params
