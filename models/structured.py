"""The baselines that read no notes: logistic regression and boosted trees on structured data."""

from collections.abc import Sequence

from bench.core.examples import Examples
from bench.core.model import ModelCard

from .classic.members import Member
from .classic.table import StructuredMatrix, table_regressions
from .classic.table_model import TableModel


class StructuredLogisticRegression(TableModel):
    card = ModelCard(
        name="structured-lr",
        summary="Logistic regression on structured data alone",
        inputs=("structured",),
        seeded=False,
        weighted=True,
        cross_fits=True,
    )

    def members(self, table: StructuredMatrix, train: Examples, label: int) -> Sequence[Member]:
        return table_regressions(table, train, label)


class StructuredXgboost(TableModel):
    """It is `combined` without the notes. Over trees alone, `combined` would gain even from notes that add nothing."""

    card = ModelCard(
        name="structured-xgboost",
        summary="Boosted trees, stacked with the regressions, on structured data alone",
        inputs=("structured",),
        seeded=False,
        weighted=True,
        cross_fits=True,
    )
