"""Lays out a cohort of new data as a stored run's training cohort was."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.cohort import BY_LABEL, Cohort
from bench.core.errors import UserError
from bench.core.traits import TrainingLayout
from bench.utils.columns import list_column, with_column, with_columns
from bench.utils.names import match_names


def _with_labels(cohort: Cohort, names: tuple[str, ...], classes: tuple[str, ...]) -> Cohort:
    """The cohort with these of its labels, in this order. One of the `classes` that no example has is 0 throughout."""
    places = match_names(names, cohort.label_names)
    unseen = [name for name in classes if cohort.traits.classes and name in places and places[name] is None]
    for name in unseen:
        places[name] = cohort.label_names.index(cohort.traits.classes[0])  # any class has its weights
    if absent := [name for name, place in places.items() if place is None]:
        raise UserError(
            f"The labels have no column '{absent[0]}', which the model predicts.",
            "Add or rename it, or give the notes without labels.",
        )
    present = [column for column in BY_LABEL if column in cohort.examples.column_names]
    values = {column: cohort.by_label(column)[:, np.array([*places.values()], np.int64)] for column in present}
    values["labels"][:, [names.index(name) for name in unseen]] = 0
    examples = with_columns(cohort.examples, {column: list_column(matrix) for column, matrix in values.items()})
    return replace(cohort, label_names=names, examples=examples)


def as_trained(cohort: Cohort, layout: TrainingLayout) -> Cohort:
    """The cohort with every example a test example, the trained labels in their order, and the trained traits.

    If the data lacks what the labels need, or all are blank, the cohort has none. Doing this twice changes nothing, so
    it is also safe for the cohort of a task that ignores `TaskOptions.trained_on`.
    """
    if not len(cohort.examples):
        return cohort
    remarks = cohort.remarks
    if cohort.missing and cohort.label_names:
        remarks += (f"The labels are not known, for want of {', '.join(cohort.missing)}.",)
    weights = cohort.label_weights()
    labelled = cohort.label_names and not cohort.missing and (weights is None or weights.any())
    cohort, visits = _with_labels(cohort, layout.label_names if labelled else (), layout.traits.classes), cohort.visits
    if "split" in visits.column_names:
        visits = with_column(visits, "split", pc.if_else(visits["split"].is_null(), None, "test"))
    return replace(
        cohort,
        examples=with_column(cohort.examples, "split", pa.repeat("test", len(cohort.examples))),
        visits=visits,
        traits=replace(layout.traits, forecast=cohort.traits.forecast),
        remarks=remarks,
        missing=(),
    )
