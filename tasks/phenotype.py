"""Phenotypes of an admission from the hospital course in its discharge summary, and in earlier ones (DSPCR)."""

from bench.core.cohort import Cohort
from bench.core.records import Records
from bench.core.task import Task, TaskCard, TaskOptions

from .codes.phenotypes import BY_GROUP, BY_TYPE
from .longitudinal.admissions import phenotype_cohort


class Phenotype(Task):
    card = TaskCard(
        name="phenotype",
        summary="Recognise an admission's acute, mixed and chronic conditions",
        sources=("mimic3", "mimic4"),
        split_file=True,
        paper="DSPCR",
        descriptions={
            "acute": "an acute illness such as sepsis, pneumonia, a heart attack, a stroke or acute organ failure",
            "mixed": "heart failure, a heart rhythm disorder, liver disease or diabetes with complications",
            "chronic": "hypertension, diabetes, high lipids, coronary disease, COPD or chronic kidney disease",
        },
    )

    def build(self, records: Records, options: TaskOptions) -> Cohort:
        return phenotype_cohort(records, options, BY_TYPE)


class Phenotype25(Task):
    card = TaskCard(
        name="phenotype-25",
        summary="Recognise each of an admission's 25 phenotypes",
        sources=("mimic3", "mimic4"),
        split_file=True,
        main=False,
    )

    def build(self, records: Records, options: TaskOptions) -> Cohort:
        return phenotype_cohort(records, options, BY_GROUP)


class PhenotypeNext(Task):
    card = TaskCard(
        name="phenotype-next",
        summary="Forecast the next admission's acute, mixed and chronic conditions",
        sources=("mimic3", "mimic4"),
        split_file=True,
        main=False,
        descriptions={
            "acute": "an acute illness such as sepsis, pneumonia, a heart attack, a stroke or acute organ failure",
            "mixed": "heart failure, a heart rhythm disorder, liver disease or diabetes with complications",
            "chronic": "hypertension, diabetes, high lipids, coronary disease, COPD or chronic kidney disease",
        },
    )

    def build(self, records: Records, options: TaskOptions) -> Cohort:
        return phenotype_cohort(records, options, BY_TYPE, next_admission=True)
