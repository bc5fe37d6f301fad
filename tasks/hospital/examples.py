"""Splits the admissions, and turns those that remain into a cohort."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from bench.core.cohort import LABEL, Cohort
from bench.core.splits import HoldOut, Split
from bench.core.task import TaskOptions
from bench.core.traits import Traits

from ..common.assembly import CohortParts, assemble
from .builder import CohortBuilder
from .prediction_times import choose_prediction_times, most_steps

STRICT = Traits("strict", forecast=True, daily=True)
PAPER = Traits("paper", forecast=True, daily=True, positive_vocabulary=True, class_weights=True, max_observations=500)


def _selected(columns: Mapping[str, str]) -> str:
    return "".join(f', {sql} AS "{name}"' for name, sql in columns.items())


def split_admissions(builder: CohortBuilder, hold_out: HoldOut | None, subgroups: Mapping[str, str]) -> Split:
    """Give the remaining admissions their `split`. An admission's label is known only at its discharge.

    Negatives' times are drawn from the training positives, so `predict` too begins with a split.
    """
    rows = builder.table(f"""
        SELECT patient_id, patient_id AS person, visit_id, admit_time AS time, split,
            coalesce(discharge_time, event_time) AS label_time, positive AS "{LABEL}outcome" {_selected(subgroups)}
        FROM admissions WHERE reason IS NULL
    """)
    options = TaskOptions(folds=1) if builder.options.trained_on else builder.options
    split = options.splitter.preferring(hold_out).split(rows)
    columns = {"visit_id": rows["visit_id"], "value": pa.array(split.names, pa.string()), **split.columns}
    builder.database.register("splits", pa.table(columns))
    builder.add_column("split", "VARCHAR", "FROM splits")
    for reason, which in split.left_out.items():
        if which.any():
            builder.database.register("left_out", rows.select(["visit_id"]).filter(which))
            builder.exclude(reason, "visit_id IN (FROM left_out)")
    return split


def _visits(builder: CohortBuilder, split: Split, evidence: str) -> pa.Table:
    """The rows of `cohort --csv`. A drawn time is shown only for an admission that stays in."""
    return builder.table(f"""
        SELECT patient_id, visit_id,
            CASE WHEN reason IS NOT NULL THEN 'excluded' WHEN positive THEN 'positive' ELSE 'negative' END AS status,
            reason, if(reason IS NULL, split, NULL) AS split, {"fold," if "fold" in split.columns else ""}
            if(reason IS NULL OR positive, event_time, NULL) AS event_time,
            if(reason IS NULL, prediction_time, NULL) AS prediction_time,
            if(reason IS NULL, least(usable, {most_steps(builder)}), NULL) AS steps, {evidence}
        FROM admissions LEFT JOIN splits USING (visit_id)
        ORDER BY length(patient_id), patient_id, length(visit_id), visit_id
    """)


def hospital_cohort(
    builder: CohortBuilder,
    label: str,
    split: Split,
    *,
    columns: Mapping[str, str],
    evidence: str,
    notes: Path | None,
    missing: Sequence[str],
) -> Cohort:
    """The cohort of the remaining admissions.

    `columns` are further columns of the examples, as SQL over `prediction_times`, and `evidence` those of the visits.
    """
    choose_prediction_times(builder)
    further = _selected({**columns, **{name: f'splits."{name}"' for name in split.columns}})
    examples = builder.table(f"""
        SELECT patient_id, episode, place, {most_steps(builder)} AS most, ahead AS window, visit_id, time, split,
            label AS "{LABEL}outcome" {further}
        FROM prediction_times JOIN splits USING (visit_id) ORDER BY patient_id, episode, place
    """)
    parts = CohortParts(
        examples=examples.rename_columns({f"{LABEL}outcome": LABEL + label}),
        split=split,
        tables=builder.tables,
        visits=_visits(builder, split, evidence),
        notes=notes,
        flow=builder.flow,
        traits=STRICT if builder.strict else PAPER,
        remarks=builder.remarks,
        row_counts=builder.row_counts,
        missing=missing,
    )
    return assemble(builder.database, builder.records, builder.options, parts)
