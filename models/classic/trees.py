"""Boosted trees, with one forest for each label."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from bench.core.examples import Examples
from bench.core.model import Model, Setting
from bench.learn.forest import Forest, load_forests, save_forests
from bench.learn.hardware import safe_threads
from bench.utils.arrays import Floats

from .arrays import Arrays, load_arrays, save_arrays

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


def boost(model: Model, label: int, x: Floats, train: Examples, valid_x: Floats, valid: Examples) -> Forest:
    """Boost trees for one label, starting from its base rate. It stops at the round of least validation loss."""
    from bench.learn.load_xgboost import xgboost

    settings, threads = model.settings, safe_threads(model.context.threads)
    parameters = {name: settings[name] for name in tree_space() if name not in _STOPPING} | {
        "objective": "binary:logistic",
        "base_score": float(scipy.special.expit(train.log_odds()[label])),
        "max_bin": 64,
        "seed": model.context.seed if model.card.seeded else 0,
        "nthread": threads,
    }
    matrices = [
        xgboost.DMatrix(rows, examples.y[:, label], weight=examples.weights()[:, label], nthread=threads)
        for rows, examples in ((x, train), (valid_x, valid))
    ]
    judged = valid.weights()[:, label].any()
    stop = xgboost.callback.EarlyStopping(rounds=settings["patience"], save_best=True)
    stopping: dict[str, Any] = {"evals": [(matrices[1], "valid")], "callbacks": [stop]} if judged else {}
    return Forest.of(xgboost.train(parameters, matrices[0], settings["rounds"], verbose_eval=False, **stopping))


class Boosted(Model):
    state: Arrays
    """Arrays that were learned apart from the trees."""
    forests: list[Forest]
    """One for each label."""

    def save(self, folder: Path) -> None:
        save_arrays(folder, "features", self.state)
        save_forests(folder, self.forests)

    def load(self, folder: Path, examples: Examples) -> None:
        self.state, self.forests = load_arrays(folder, "features"), load_forests(folder)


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
        self.forests = [boost(self, label, x, train, valid_x, valid) for label in range(train.y.shape[1])]

    def predict(self, examples: Examples) -> Floats:
        x = self.features(examples)
        return np.stack([forest.logits(x) for forest in self.forests], 1).astype(np.float32)
