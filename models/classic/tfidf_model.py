"""A stack whose members read the notes, as TF-IDF of counts."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse

from bench.core.examples import Examples
from bench.core.model import Explanation
from bench.utils.arrays import Floats

from .arrays import Arrays
from .bags import in_parts
from .budget import MatrixBudget
from .columns import Columns, Counts, NgramCounts, Span, has_history
from .members import Member
from .running import Reals
from .stacked import FitMembers, StackedModel
from .tfidf import Tfidf


class TfidfModel(StackedModel):
    """A stack on TF-IDF. Its `state` also has the chosen `columns` and their `idf`."""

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

    def _budget(self, train: Examples) -> MatrixBudget:
        self.state = self.prepare(train)
        return MatrixBudget.of(Columns.all(self.kinds(train)), train)

    def most_examples(self, train: Examples) -> float:
        return min(super().most_examples(train), len(train) * self._budget(train).share_of_examples())

    def begin(self, train: Examples) -> FitMembers:
        budget = self._budget(train)
        columns = budget.affordable()
        if left_out := len(budget.values) - len(columns.chosen):
            self.remarks += [f"To save time and memory it left out {left_out:,} of its {len(budget.values):,} columns."]
        columns, x = Tfidf.learn(columns, train)
        weight = np.zeros((x.width, train.y.shape[1]), np.float32)
        self.state |= {"columns": columns.chosen.astype(np.int32), "idf": x.idf, "weight": weight}
        return partial(self.members, x, train)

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
