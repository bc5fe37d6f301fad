"""A model that fits several members in folds, on TF-IDF of counts, and weighs them by their held-out scores."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

from bench.core.examples import Examples, Floats
from bench.core.model import Explanation, Model

from .arrays import Arrays, load_arrays, save_arrays
from .bags import in_order_of_steps, in_parts
from .columns import Columns, Counts, NgramCounts, Span, has_history
from .logistic import Vector, learnable
from .members import Linear, Member
from .running import Reals
from .stack import cross_fitted_stack, even_weights
from .targets import Target
from .tfidf import MAX_VALUES, Tfidf, affordable

MAX_WORK = 300_000_000
"""The matrix's values times the labels, since each label passes over it some hundred times."""


class StackedModel(Model):
    """It makes every choice inside `fit`, so it has no settings to tune and needs no validation examples."""

    state: Arrays
    """`columns` and their `idf`; `weight` [columns, labels], which is all the linear members; and `bias`."""

    def prepare(self, train: Examples) -> Arrays:
        """Learn what `kinds` needs."""
        return {"timelines": np.array(has_history(train))}

    def spans(self) -> tuple[Span, ...]:
        return ("now", "ever") if self.state["timelines"] else ("now",)

    def kinds(self, examples: Examples) -> list[Counts]:
        """What is counted."""
        return [NgramCounts(examples.steps.ngrams, self.spans())]

    @abstractmethod
    def members(self, x: Tfidf, train: Examples, label: int) -> Sequence[Member]:
        """The fitted members of one label's stack."""

    def keep(self, label: int, members: Sequence[Member], shares: Vector) -> None:
        """Store the members with their shares of the logit."""
        for member, share in zip(members, shares, strict=True):
            self.state["bias"][label] += share * member.bias
            if isinstance(member, Linear):
                self.state["weight"][:, label] += share * member.weight

    def fit(self, train: Examples, valid: Examples) -> None:
        (train, places), labels = in_order_of_steps(train), train.y.shape[1]
        self.state = self.prepare(train)
        every = Columns.all(self.kinds(train))
        columns = affordable(every, train, min(MAX_VALUES, MAX_WORK // labels))
        if left_out := len(every.chosen) - len(columns.chosen):
            self.remarks = [f"To save time and memory it left out the {left_out:,} commonest of its columns."]
        columns, x = Tfidf.learn(columns, train)
        weight = np.zeros((len(x.idf), labels), np.float32)
        self.state |= {"columns": columns.chosen.astype(np.int32), "idf": x.idf, "weight": weight}
        self.state["bias"] = train.log_odds()
        logits = np.tile(train.log_odds(), (len(train), 1))
        for label in learnable(train):
            members, target = self.members(x, train, label), Target.of_label(train, label, train.weights())
            scores = np.stack([member.held_out for member in members])
            shares, self.state["bias"][label] = even_weights(scores, target)
            self.keep(label, members, shares)
            logits[:, label] = cross_fitted_stack(scores, target)
        self.cross_fitted = logits[places]

    def _columns(self, examples: Examples) -> Columns:
        return Columns(self.kinds(examples), self.state["columns"])

    def tfidf(self, examples: Examples) -> Tfidf:
        return Tfidf(self._columns(examples).blocks(examples), self.state["idf"])

    def logits(self, x: Tfidf, examples: Examples) -> Reals:
        return np.asarray(x.times(self.state["weight"].T).T + self.state["bias"])

    def contributions(self, x: Tfidf, examples: Examples, label: int) -> sparse.csr_array:
        """[examples, columns]: each column's part of a label's logit."""
        return x.whole() * self.state["weight"][:, label]

    def predict(self, examples: Examples) -> Floats:
        return in_parts(examples, lambda part: self.logits(self.tfidf(part), part))

    def explain(self, examples: Examples, label: int) -> list[Explanation]:
        """Each word's part of the logit. A term of the whole timeline is divided among the steps by their counts."""
        return self._columns(examples).explain(examples, self.contributions(self.tfidf(examples), examples, label))

    def save(self, folder: Path) -> None:
        save_arrays(folder, "linear", self.state)

    def load(self, folder: Path, examples: Examples) -> None:
        self.state = load_arrays(folder, "linear")
