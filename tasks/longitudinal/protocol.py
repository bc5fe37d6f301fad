"""The split and the text settings of a task whose steps are visits."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from bench.core.cohort import Cohort
from bench.core.records import Records
from bench.core.task import TaskOptions
from bench.utils.columns import with_column

from ..common.labelled import labelled_cohort
from ..common.splits import FOUR_TO_ONE
from .split_file import splits_from

PAPER_TOKENS = 300


def visit_cohort(
    records: Records,
    options: TaskOptions,
    rows: pa.Table,
    *,
    notes: Path | None = None,
    reasons: Sequence[str] = (),
) -> Cohort:
    """`labelled_cohort`, split by the user's file, else by the rows' own splits, else 4:1 by patient."""
    if options.split_file:
        rows = with_column(rows, "split", splits_from(options.split_file, rows["patient_id"]))
        how = "The test patients are those of a split file."
    elif "split" in rows.column_names:
        how = "The test set is the dataset's own."
    else:
        how = "Patients are split 4:1 into training and test."
    cohort = labelled_cohort(records, options, rows, shares=FOUR_TO_ONE, notes=notes, reasons=reasons, remarks=[how])
    paper = options.protocol == "paper"
    return replace(
        cohort, traits=replace(cohort.traits, letters_only=paper, max_tokens=PAPER_TOKENS if paper else None)
    )
