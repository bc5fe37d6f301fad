"""A stack whose members read structured data."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse

from bench.core.examples import Examples
from bench.core.model import Explanation
from bench.learn.features.matrices import named_rows
from bench.utils.arrays import Floats

from .bags import in_parts
from .members import Member
from .running import Reals
from .stacked import FitMembers, StackedModel
from .table import StructuredMatrix, table_regressions, table_trees


class TableModel(StackedModel):
    """logits = x W + b + trees(x), where x is `Examples.structured`.

    `combined` holds all of these members, and so does `structured-xgboost`. So what `combined` gains over that does
    not come from a better way of fitting them.
    """

    def members(self, table: StructuredMatrix, train: Examples, label: int) -> Sequence[Member]:
        """The fitted members of one label's stack."""
        return [*table_regressions(table, train, label), *table_trees(table, train, label, self.context.threads)]

    def begin(self, train: Examples) -> FitMembers:
        table = StructuredMatrix(train.structured)
        self.state = {"weight": np.zeros((table.width, train.y.shape[1]))}
        return partial(self.members, table, train) if table.matrix.nnz else lambda label: ()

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
