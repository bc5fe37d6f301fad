"""The user's own notes and labels, as tables or as a MEDS dataset."""

from bench.core.cohort import Cohort
from bench.core.records import Records
from bench.core.task import Task, TaskCard, TaskOptions

from .common.labelled import labelled_cohort


class Custom(Task):
    card = TaskCard(
        name="custom",
        summary="Your own notes and labels, as tables or a MEDS dataset",
        sources=("tables", "meds"),
    )

    def build(self, records: Records, options: TaskOptions) -> Cohort:
        return labelled_cohort(records, options)
