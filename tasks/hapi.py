"""Hospital-acquired pressure injury (Goodwin and Demner-Fushman, 2020)."""

from bench.core.task import TaskCard

from .hospital.criteria import CHARTED_STAGE
from .hospital.definition import Outcome, starting_with
from .hospital.task import HospitalAcquired
from .hospital.terms import PRESSURE_INJURY


class PressureInjury(HospitalAcquired):
    card = TaskCard(
        name="hapi",
        summary="Forecast hospital-acquired pressure injury 24 to 96 hours ahead",
        sources=("mimic3", "mimic4", "chronologies"),
        paper="CANTRIP",
        descriptions={"hapi": "a new pressure injury (bed sore)"},
    )
    outcome = Outcome(
        terms=PRESSURE_INJURY,
        criteria=(CHARTED_STAGE,),
        codes=starting_with(icd9=["707.0", "707.2"], icd10=["L89"]),
    )
