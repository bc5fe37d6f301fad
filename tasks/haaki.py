"""Hospital-acquired acute kidney injury (Goodwin and Demner-Fushman, 2020)."""

from bench.core.task import TaskCard

from .hospital.criteria import KDIGO_CREATININE, KDIGO_URINE
from .hospital.definition import Outcome, starting_with
from .hospital.task import HospitalAcquired
from .hospital.terms import KIDNEY_INJURY


class KidneyInjury(HospitalAcquired):
    card = TaskCard(
        name="haaki",
        summary="Forecast hospital-acquired acute kidney injury 24 to 96 hours ahead",
        sources=("mimic3", "mimic4", "chronologies"),
        paper="CANTRIP",
        descriptions={"haaki": "acute kidney injury"},
    )
    outcome = Outcome(
        terms=KIDNEY_INJURY,
        criteria=(KDIGO_CREATININE, KDIGO_URINE),
        codes=starting_with(icd9=["584.5", "584.6", "584.7", "584.8", "584.9"], icd10=["N17"]),
        # End-stage renal disease, and dependence on dialysis.
        chronic_codes=starting_with(icd9=["585.6", "V45.1"], icd10=["N18.6", "Z99.2"]),
    )
