"""Models that boost trees on some features of an example, with one booster for each label."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import xgboost

from bench.core.examples import Examples, Floats
from bench.core.model import Model, Setting
from bench.core.progress import progress

from .arrays import Arrays, load_arrays, save_arrays
from .bags import in_parts
from .logistic import base_rates

_OURS = ("rounds", "patience")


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


class TreeModel(Model):
    state: Arrays
    """What `features` needs, and the `bias` [labels] that the trees start from."""
    boosters: list[xgboost.Booster]

    def prepare(self, train: Examples) -> Arrays:
        """Learn what `features` needs."""
        return {}

    @abstractmethod
    def features(self, examples: Examples) -> Any:
        """[examples, features], dense or sparse."""

    def fit(self, train: Examples, valid: Examples) -> None:
        self.state = self.prepare(train) | {"bias": base_rates(train)}
        self.boosters = self.boost(self.features(train), train, self.features(valid), valid)

    def boost(self, x: Any, train: Examples, valid_x: Any, valid: Examples) -> list[xgboost.Booster]:
        """Each label's trees, up to the round with the least validation loss."""
        parameters = {name: self.settings[name] for name in tree_space() if name not in _OURS} | {
            "objective": "binary:logistic",
            "max_bin": 64,
            "seed": self.context.seed,
            "nthread": self.context.threads,
        }
        matrices = [xgboost.DMatrix(rows, nthread=self.context.threads) for rows in (x, valid_x)]
        weights, boosters = (train.weights(), valid.weights()), []
        with progress("Boosting", train.y.shape[1]) as advance:
            for label, bias in enumerate(self.state["bias"]):
                for matrix, examples, weight in zip(matrices, (train, valid), weights, strict=True):
                    margin = np.full(len(examples), bias)
                    matrix.set_info(label=examples.y[:, label], weight=weight[:, label], base_margin=margin)
                stop = xgboost.callback.EarlyStopping(rounds=self.settings["patience"], save_best=True)
                options: dict[str, Any] = {"evals": [(matrices[1], "valid")], "callbacks": [stop]} if len(valid) else {}
                boosters.append(
                    xgboost.train(parameters, matrices[0], self.settings["rounds"], verbose_eval=False, **options)
                )
                advance(1)
        return boosters

    def margins(self, x: Any) -> Floats:
        """[examples, labels] logits of these features."""
        matrix = xgboost.DMatrix(x, base_margin=np.zeros(x.shape[0]), nthread=self.context.threads)
        columns = [booster.predict(matrix, output_margin=True) for booster in self.boosters]
        return np.asarray(np.stack(columns, 1) + self.state["bias"], np.float32)

    def predict(self, examples: Examples) -> Floats:
        return in_parts(examples, lambda part: self.margins(self.features(part)))

    def save(self, folder: Path) -> None:
        save_arrays(folder, "features", self.state)
        for label, booster in enumerate(self.boosters):
            (folder / f"trees-{label}.ubj").write_bytes(booster.save_raw("ubj"))

    def load(self, folder: Path, examples: Examples) -> None:
        self.state = load_arrays(folder, "features")
        files = (folder / f"trees-{label}.ubj" for label in range(len(self.state["bias"])))
        threads = {"nthread": self.context.threads}
        self.boosters = [xgboost.Booster(threads, model_file=bytearray(file.read_bytes())) for file in files]
