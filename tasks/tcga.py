"""Death after a cancer diagnosis, from the pathology report: real text with real later outcomes, open to everyone."""

from dataclasses import replace

import pyarrow.compute as pc

from bench.core.cohort import LABEL, Cohort
from bench.core.records import Records
from bench.core.task import Task, TaskCard, TaskOptions
from bench.records.sources import tcga
from bench.utils.columns import with_column

from .common.labelled import labelled_cohort, source_labels
from .common.labels import DAYS

HORIZON = 730
NO_FOLLOW_UP = "no positive follow-up"
CREDIT = "TCGA-Reports (Kefeli and Tatonetti) with the TCGA Clinical Data Resource (Liu and others)."
YEARS_ONLY = "Only the year of diagnosis is known, so each report is dated on that year's last day."


class Tcga(Task):
    card = TaskCard(
        name="tcga",
        summary="Forecast death after a cancer diagnosis, from the pathology report",
        sources=("tcga",),
        public=True,
    )

    def build(self, records: Records, options: TaskOptions) -> Cohort:
        options.refuse("each patient has one report, with no time of day", "gap", "whole_record")
        options = replace(options, horizon=options.horizon or HORIZON)
        if "labels" not in records.tables:
            return labelled_cohort(records, options)
        rows = source_labels(records, split_by="site")
        followed = pc.and_(pc.greater(rows[DAYS + tcga.LABEL], 0), rows[LABEL + tcga.LABEL].is_valid())
        rows = with_column(rows, "reason", pc.if_else(followed.fill_null(False), None, NO_FOLLOW_UP))
        remarks = [CREDIT, *([YEARS_ONLY] if options.split_date else [])]
        return labelled_cohort(records, options, rows, reasons=[NO_FOLLOW_UP], remarks=remarks, own_visit=True)
