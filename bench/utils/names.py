"""Compares names as people type them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

_BLANKS = r"\s_\ufeff\u200b"


def normalise_name(name: str) -> str:
    """A name without what people vary: `Patient ID`, `PatientId` and ` patient_id` are all `patientid`.

    A class such as `change=-1.5` keeps the sign and the decimal point of its number.
    """
    head, mark, value = unicodedata.normalize("NFKC", name).casefold().partition("=")
    return re.sub(rf"[{_BLANKS}\-.]+", "", head) + mark + re.sub(rf"[{_BLANKS}]|[-.](?!\d)", "", value)


def match_names(wanted: Iterable[str], given: Sequence[str]) -> dict[str, int | None]:
    """The position in `given` of each wanted name, or None. A name that is spelled exactly the same comes first."""
    places = {spell(name): place for spell in (normalise_name, str) for place, name in enumerate(given)}
    return {name: places.get(name, places.get(normalise_name(name))) for name in wanted}


def in_category(category: str, name: str) -> bool:
    """Whether a note's category is the named one or below it, as `lab//51222` is below `lab`."""
    return f"{normalise_name(category)}//".startswith(f"{normalise_name(name)}//")
