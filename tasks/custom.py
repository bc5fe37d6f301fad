"""The user's own notes and labels, as tables or as a MEDS dataset."""

from dataclasses import replace

from bench.core.cohort import Cohort
from bench.core.records import Records
from bench.core.task import Task, TaskCard, TaskOptions

from .common.labelled import labelled_cohort, unlabelled_cohort


class Custom(Task):
    card = TaskCard(
        name="custom",
        summary="Your own notes and yes/no labels, as tables or a MEDS dataset",
        sources=("tables", "meds"),
    )

    def build(self, records: Records, options: TaskOptions) -> Cohort:
        if "labels" not in records.tables:
            return replace(unlabelled_cohort(records, options), missing=(records.missing["labels"],))
        cohort = labelled_cohort(records, options, remarks=_withholding(options))
        return replace(cohort, labels_file=records.origins["labels"])


def _withholding(options: TaskOptions) -> list[str]:
    remarks = []
    if options.gap:
        remarks.append(f"Notes of the last {options.gap:g} hours before each label's time are withheld.")
    if options.exclude_categories:
        remarks.append(f"Notes of these categories are withheld: {', '.join(sorted(options.exclude_categories))}.")
    return remarks
