"""Heart disease risk factors in the longitudinal records of n2c2 2014 track 2 (DSPCR)."""

from collections.abc import Sequence

import pyarrow.compute as pc

from bench.core.cohort import Cohort
from bench.core.records import Records
from bench.core.task import Task, TaskCard, TaskOptions
from bench.records.sources.n2c2 import LABELS

from .common.labelled import source_labels
from .longitudinal.protocol import visit_cohort


def _cohort(records: Records, options: TaskOptions, labels: Sequence[str]) -> Cohort:
    """`strict` keeps the official test set, if there are other records to train on."""
    rows = source_labels(records, labels)
    split = rows["split"].fill_null("train")
    rows = rows.drop_columns("split")
    if options.protocol == "strict" and len(pc.unique(split)) == 2:
        rows = rows.append_column("split", split)
    return visit_cohort(records, options, rows)


class N2c2(Task):
    card = TaskCard(
        name="n2c2",
        summary="Recognise hyperlipidemia, hypertension, CAD and diabetes in a record",
        sources=("n2c2",),
        split_file=True,
        paper="DSPCR",
        descriptions={"cad": "coronary artery disease"},
    )

    def build(self, records: Records, options: TaskOptions) -> Cohort:
        return _cohort(records, options, LABELS)


class N2c2Subset(Task):
    card = TaskCard(
        name="n2c2-subset",
        summary="Recognise hypertension and CAD in a record",
        sources=("n2c2",),
        split_file=True,
        paper="DSPCR",
        descriptions={"cad": "coronary artery disease"},
        main=False,
    )

    def build(self, records: Records, options: TaskOptions) -> Cohort:
        return _cohort(records, options, ("hypertension", "cad"))
