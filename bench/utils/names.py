"""Compares names as people type them."""

import re
import unicodedata


def normalise_name(name: str) -> str:
    """A name without what people vary: `Patient ID`, `PatientId` and ` patient_id` are all `patientid`."""
    return re.sub(r"[\s_\-.\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name).casefold())


def in_category(category: str, name: str) -> bool:
    """Whether a note's category is the named one or below it, as `lab//51222` is below `lab`."""
    return f"{normalise_name(category)}//".startswith(f"{normalise_name(name)}//")
