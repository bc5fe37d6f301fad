"""The cohorts of all of a split's folds, seen as one study. Each function takes them in the order of their folds."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.cohort import LABEL, Cohort
from bench.utils.columns import with_column


def pooled_visits(folds: Sequence[Cohort]) -> pa.Table:
    """`Cohort.visits`, with each visit as the fold that tests it has it."""
    visits = folds[0].visits
    if "fold" not in visits.column_names:
        return visits
    rows = visits["fold"].fill_null(0).to_numpy() * len(visits) + np.arange(len(visits))
    pooled = pa.concat_tables(cohort.visits for cohort in folds).take(rows)
    return with_column(pooled, "fold", pc.if_else(pooled["split"].is_null(), None, pooled["fold"]))


def _as_labels(cohort: Cohort, fold: int) -> pa.Table:
    """One fold's examples as a table of labels. A censored outcome has two columns: its event and its days."""
    examples, labels, unknown = cohort.examples, cohort.labels(), cohort.unknown()
    columns = {name: examples[name] for name in ("patient_id", "visit_id", "time", "split")}
    columns["fold"] = pa.repeat(fold, len(examples))
    days = cohort.by_label("days") if "days" in examples.column_names else np.full(labels.shape, np.nan)
    for place, label in enumerate(cohort.label_names):
        name, unfollowed = LABEL + label if label in columns else label, np.isnan(days[:, place])
        if unfollowed.all():
            columns[name] = pa.array(labels[:, place], mask=unknown[:, place])
        else:
            columns[name] = pa.array(cohort.by_label("events")[:, place], mask=unfollowed)
            columns[f"{name}_days"] = pa.array(days[:, place], mask=unfollowed)
    return pa.table(columns)


def examples_table(folds: Sequence[Cohort]) -> pa.Table:
    """Each example once, as a table of labels. With several folds, an example has the fold that tests it.

    It has `visit_id` only where the patient and time do not tell the examples apart.
    """
    parts = [_as_labels(cohort, fold) for fold, cohort in enumerate(folds)]
    table = pa.concat_tables(parts, promote_options="default")
    if len(folds) > 1:
        table = table.filter(pc.field("split") == "test")
    if len(table.group_by(["patient_id", "time"]).aggregate([])) == len(table):
        table = table.drop_columns("visit_id")
    return table.sort_by([("patient_id", "ascending"), ("time", "ascending")])
