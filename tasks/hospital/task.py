"""The task of forecasting a hospital-acquired outcome."""

from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.core.records import Records
from bench.core.task import Task, TaskOptions

from .chronologies import chronology_cohort
from .definition import Outcome
from .mimic import mimic_cohort


class HospitalAcquired(Task):
    """Will the outcome first be documented in the next 24 to 96 hours? A subclass gives a card and an outcome."""

    outcome: Outcome

    def build(self, records: Records, options: TaskOptions) -> Cohort:
        options.refuse("this task forecasts 24 to 96 hours ahead from the notes so far", "whole_record", "horizon")
        prepared = records.source.kind == "chronologies"
        if options.train_on == "midnights" and (prepared or options.protocol == "paper"):
            raise UserError(
                "--train-on midnights needs MIMIC and the strict protocol: 'paper' has one example for each admission.",
                "Leave it out, or use --protocol strict.",
            )
        return (chronology_cohort if prepared else mimic_cohort)(self.card, self.outcome, records, options)
