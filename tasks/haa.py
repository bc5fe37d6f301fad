"""Hospital-acquired anemia (Goodwin and Demner-Fushman, 2020)."""

from bench.core.task import TaskCard

from .codes.ccs import ccs_group
from .hospital.criteria import WHO_HEMOGLOBIN
from .hospital.definition import Outcome
from .hospital.task import HospitalAcquired
from .hospital.terms import ANEMIA

DEFICIENCY_AND_OTHER_ANEMIA, ACUTE_POSTHEMORRHAGIC_ANEMIA = 59, 60


def _is_anemia(code: str, version: int) -> bool:
    return ccs_group(code, version) in (DEFICIENCY_AND_OTHER_ANEMIA, ACUTE_POSTHEMORRHAGIC_ANEMIA)


class Anemia(HospitalAcquired):
    card = TaskCard(
        name="haa",
        summary="Forecast hospital-acquired anemia 24 to 96 hours ahead",
        sources=("mimic3", "mimic4", "chronologies"),
        paper="CANTRIP",
        descriptions={"haa": "new anemia"},
    )
    outcome = Outcome(terms=ANEMIA, criteria=(WHO_HEMOGLOBIN,), codes=_is_anemia, chronic_if_in_history=True)
