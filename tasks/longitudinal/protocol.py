"""The split and the text settings of a task whose steps are visits."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from bench.core.cohort import Cohort
from bench.core.records import Records
from bench.core.splits import FOUR_TO_ONE
from bench.core.task import TaskOptions
from bench.utils.columns import with_column

from ..common.labelled import labelled_cohort
from .split_file import splits_from

PAPER_TOKENS = 300


def visit_cohort(
    records: Records,
    options: TaskOptions,
    rows: pa.Table,
    *,
    notes: Path | None = None,
    reasons: Sequence[str] = (),
    tables: Sequence[str] = (),
) -> Cohort:
    """`labelled_cohort`, split as the user asks, else by the rows' own splits, else 4:1 by patient."""
    options.refuse("the labels are those of a visit", "horizon")
    if options.split_file:
        rows = with_column(rows, "split", splits_from(options.split_file, rows["patient_id"]))
    cohort = labelled_cohort(
        records, options, rows, shares=FOUR_TO_ONE, notes=notes, reasons=reasons, tables=tables, own_visit=True
    )
    given = "The test set is the dataset's own."
    if options.split_file:
        given = "The test patients are those of a split file."
    how = {"given": [given], "hold-out": ["Patients are split 4:1 into training and test."]}.get(cohort.split_kind, [])
    paper = options.protocol == "paper"
    traits = replace(cohort.traits, letters_only=paper, max_tokens=PAPER_TOKENS if paper else None)
    return replace(cohort, traits=traits, remarks=(*how, *cohort.remarks))
