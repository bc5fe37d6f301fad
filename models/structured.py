"""The baselines that read no notes: logistic regression and boosted trees on structured data."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

from bench.core.examples import Examples, Floats
from bench.core.model import Explanation, Model, ModelCard
from bench.learn.features.matrices import named_rows
from bench.learn.forest import Forest, load_forests, save_forests

from .classic.arrays import Arrays, load_arrays, save_arrays
from .classic.bags import in_parts
from .classic.logistic import learnable
from .classic.members import Linear, Member
from .classic.nonlinear import Trees
from .classic.running import Reals
from .classic.stack import cross_fitted_stack, even_weights
from .classic.table import Table, table_regressions, table_trees
from .classic.targets import Target


class TableModel(Model):
    """logits = x W + b + trees(x), where x is `Examples.structured`.

    It is fitted as `combined` is: on training and validation examples together, with every choice made by
    cross-validation inside the fit. So what `combined` gains over it comes from the notes.
    """

    state: Arrays
    """`weight` [columns, labels] and `bias` [labels]."""
    forests: list[Forest]

    @abstractmethod
    def members(self, table: Table, train: Examples, label: int) -> Sequence[Member]:
        """The fitted members of one label's stack."""

    def fit(self, train: Examples, valid: Examples) -> None:
        table, labels = Table(train.structured), train.y.shape[1]
        weight, bias = np.zeros((table.width, labels)), train.log_odds()
        self.state, self.forests = {"weight": weight, "bias": bias}, [Forest.empty()] * labels
        self.cross_fitted = np.tile(bias, (len(train), 1))
        for label in learnable(train) if table.matrix.nnz else ():
            members, target = self.members(table, train, label), Target.of_label(train, label, train.weights())
            scores = np.stack([member.held_out for member in members])
            shares, bias[label] = even_weights(scores, target)
            for member, share in zip(members, shares, strict=True):
                bias[label] += share * member.bias
                if isinstance(member, Linear):
                    weight[:, label] += share * member.weight
                elif isinstance(member, Trees) and share:
                    self.forests[label] = Forest.sum([self.forests[label], member.forest.times(share)])
            self.cross_fitted[:, label] = cross_fitted_stack(scores, target)

    def predict(self, examples: Examples) -> Floats:
        def logits(part: Examples) -> Reals:
            x = part.structured
            trees = np.stack([forest.logits(x) for forest in self.forests], 1)
            return np.asarray(x @ self.state["weight"] + self.state["bias"] + trees)

        return in_parts(examples, logits)

    def explain(self, examples: Examples, label: int) -> list[Explanation]:
        """Each column's part of the logit. For the trees, that a value was not recorded has a part too."""
        x = examples.structured
        parts = sparse.csr_array(x * self.state["weight"][:, label] + self.forests[label].contributions(x))
        return [
            Explanation(np.zeros(steps, np.float32), [{} for _ in range(steps)], columns)
            for steps, columns in zip(
                examples.stop - examples.start, named_rows(parts, examples.structured_columns), strict=True
            )
        ]

    def save(self, folder: Path) -> None:
        save_arrays(folder, "linear", self.state)
        save_forests(folder, self.forests)

    def load(self, folder: Path, examples: Examples) -> None:
        self.state, self.forests = load_arrays(folder, "linear"), load_forests(folder)


class StructuredLogisticRegression(TableModel):
    card = ModelCard(
        name="structured-lr",
        summary="Logistic regression on structured data alone",
        inputs=("structured",),
        seeded=False,
        weighted=True,
        cross_fits=True,
    )

    def members(self, table: Table, train: Examples, label: int) -> Sequence[Member]:
        return table_regressions(table, train, label)


class StructuredXgboost(TableModel):
    card = ModelCard(
        name="structured-xgboost",
        summary="Boosted trees on structured data alone",
        inputs=("structured",),
        seeded=False,
        weighted=True,
        cross_fits=True,
    )

    def members(self, table: Table, train: Examples, label: int) -> Sequence[Member]:
        return table_trees(table, train, label, self.context.threads)
