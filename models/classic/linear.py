"""Models whose logits are linear in some features of an example."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

from bench.core.examples import Examples
from bench.core.model import Explanation, Model
from bench.learn.features.matrices import named_rows
from bench.utils.arrays import Floats

from .arrays import Arrays, load_arrays, save_arrays
from .bags import in_parts
from .columns import explanations, in_last_steps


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
        return explanations(in_last_steps(named_rows(terms, names), examples), examples)
