"""Models whose logits are linear in some features of an example."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.examples import Examples, Floats
from bench.core.model import Explanation, Model

from .arrays import Arrays, load_arrays, save_arrays
from .bags import in_parts


class LinearModel(Model):
    state: Arrays
    """All that was learned: `weight` [features, labels], `bias` [labels], and whatever `features` needs."""

    @abstractmethod
    def features(self, examples: Examples) -> Any:
        """[examples, features], dense or sparse."""

    def predict(self, examples: Examples) -> Floats:
        return in_parts(examples, lambda part: self.features(part) @ self.state["weight"] + self.state["bias"])

    def save(self, folder: Path) -> None:
        save_arrays(folder, "linear", self.state)

    def load(self, folder: Path, examples: Examples) -> None:
        self.state = load_arrays(folder, "linear")

    def explain_last_step(self, examples: Examples, label: int, names: tuple[str, ...]) -> list[Explanation]:
        """Each term's part of the logit, for a model whose first features are the last step's terms, in `names`."""
        terms = (self.features(examples)[:, : len(names)] * self.state["weight"][: len(names), label]).tocsr()
        return [
            explanation([{} for _ in range(steps - 1)] + [named(terms[[row]], names)])
            for row, steps in enumerate(examples.stop - examples.start)
        ]


def named(row: Any, names: tuple[str, ...]) -> dict[str, float]:
    """The values of a sparse row that are not zero, added up by the names of their columns."""
    values: dict[str, float] = {}
    for column, value in zip(row.indices, row.data, strict=True):
        if value:
            values[names[column]] = values.get(names[column], 0.0) + float(value)
    return values


def explanation(terms: list[dict[str, float]]) -> Explanation:
    """An explanation in which a step's weight is the sum of its terms' weights."""
    return Explanation(np.array([sum(step.values()) for step in terms], np.float32), terms)
