"""Boosted trees, with one booster for each label."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from bench.core.examples import Examples, Floats
from bench.core.model import Model, Setting
from bench.learn.hardware import safe_threads

from .arrays import Arrays, load_arrays, save_arrays
from .load_xgboost import xgboost

_STOPPING = ("rounds", "patience")


def tree_space(**changes: Setting) -> dict[str, Setting]:
    return {
        "rounds": Setting(1000, quick=300),
        "patience": Setting(50, quick=30),
        "learning_rate": Setting(0.05, quick=0.1),
        "max_depth": Setting(3, between=(1, 7)),
        "min_child_weight": Setting(1.0, between=(0.3, 20.0), log=True),
        "subsample": Setting(0.8, between=(0.5, 1.0)),
        "colsample_bytree": Setting(0.5, between=(0.1, 1.0)),
        "reg_lambda": Setting(1.0, between=(0.3, 30.0), log=True),
    } | changes


def boost(model: Model, label: int, x: Floats, train: Examples, valid_x: Floats, valid: Examples) -> xgboost.Booster:
    """Boost trees for one label, starting from its base rate. It stops at the round of least validation loss."""
    settings, threads = model.settings, safe_threads(model.context.threads)
    parameters = {name: settings[name] for name in tree_space() if name not in _STOPPING} | {
        "objective": "binary:logistic",
        "base_score": float(expit(train.log_odds()[label])),
        "max_bin": 64,
        "seed": model.context.seed,
        "nthread": threads,
    }
    matrices = [
        xgboost.DMatrix(rows, examples.y[:, label], weight=examples.weights()[:, label], nthread=threads)
        for rows, examples in ((x, train), (valid_x, valid))
    ]
    judged = valid.weights()[:, label].any()
    stop = xgboost.callback.EarlyStopping(rounds=settings["patience"], save_best=True)
    stopping: dict[str, Any] = {"evals": [(matrices[1], "valid")], "callbacks": [stop]} if judged else {}
    return xgboost.train(parameters, matrices[0], settings["rounds"], verbose_eval=False, **stopping)


def margin(booster: xgboost.Booster, x: Floats) -> Floats:
    return np.asarray(booster.inplace_predict(x, predict_type="margin"), np.float32).reshape(len(x))


class Boosted(Model):
    state: Arrays
    """Arrays that were learned apart from the trees."""
    boosters: list[xgboost.Booster]

    def save(self, folder: Path) -> None:
        save_arrays(folder, "features", self.state)
        for label, booster in enumerate(self.boosters):
            (folder / f"{label:04}.ubj").write_bytes(booster.save_raw("ubj"))

    def load(self, folder: Path, examples: Examples) -> None:
        self.state, threads = load_arrays(folder, "features"), {"nthread": safe_threads(self.context.threads)}
        files = sorted(folder.glob("*.ubj"))
        self.boosters = [xgboost.Booster(threads, model_file=bytearray(file.read_bytes())) for file in files]


class TreeModel(Boosted):
    """Trees alone, on the same features for every label."""

    def prepare(self, train: Examples) -> Arrays:
        """Learn what `features` needs."""
        return {}

    @abstractmethod
    def features(self, examples: Examples) -> Floats:
        """[examples, features]"""

    def fit(self, train: Examples, valid: Examples) -> None:
        self.state = self.prepare(train)
        x, valid_x = self.features(train), self.features(valid)
        self.boosters = [boost(self, label, x, train, valid_x, valid) for label in range(train.y.shape[1])]

    def predict(self, examples: Examples) -> Floats:
        x = self.features(examples)
        return np.stack([margin(booster, x) for booster in self.boosters], 1)
