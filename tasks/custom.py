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
        return replace(labelled_cohort(records, options), labels_file=records.origins["labels"])
