"""The codes and lab rules of an outcome's file, as the table `events` spells them."""

import math
from dataclasses import dataclass

from .settings import OutcomeFile

# A dot follows only a whole category. Without its zero and its dot, 038.9 would be another code: 389.
ICD9 = r"\d\d|V\d|E\d\d?|(\d{3}|V\d\d|E\d{3})(\.?\d{1,2})?"
ICD10 = r"[A-Z]\d?|[A-Z]\d[0-9A-Z](\.?[0-9A-Z]{1,4})?"
SYSTEMS = {
    "icd9": ("ICD9", "293.0", ICD9),
    "icd10": ("ICD10", "F05", ICD10),
    "snomed": ("SNOMED", "84114007", r"[1-9]\d{5,17}"),
    "loinc": ("LOINC", "2951-2", r"\d{1,7}-\d"),
    "rxnorm": ("RXNORM", "308182", r"[1-9]\d{0,8}"),
    "concepts": ("OMOP", "316139", r"[1-9]\d{0,18}|[^*]*[^\W\d_][^*]*"),
    "cohort": ("COHORT", "1", r"\d{1,18}"),
    "items": ("LAB", "50983", r"[1-9]\d{0,8}"),
    "codes": ("", "DIAGNOSIS//I50*", r"[^*]+\*?"),
}
"""For each setting: the first part of its codes in `events`, an example, and the pattern of what may be written."""
CODE_KEYS = tuple(key for key in SYSTEMS if key != "items")
LAB_KEYS = ("items", "loinc", "concepts", "codes")
LIMITS = {"below": "<", "above": ">"}
LAB_EXAMPLE = '[{ items = [50983], loinc = ["2951-2"], below = 125 }]'


@dataclass(frozen=True)
class Code:
    key: str
    """The setting that lists it."""
    written: str

    def __str__(self) -> str:
        return f"{self.key} {self.written}"

    @property
    def system(self) -> str:
        """What every code of its kind begins with."""
        return SYSTEMS[self.key][0] and f"{SYSTEMS[self.key][0]}//"

    @property
    def selection(self) -> str:
        """How `Records.connect` is asked for it. An ICD code stands for all that begin with it."""
        if self.key in ("icd9", "icd10"):
            return f"{self.system}{self.written.replace('.', '').upper()}*"
        if self.key == "concepts" and not self.written.isdecimal():
            return f"NAME//{self.written.lower()}"
        return self.system + self.written


@dataclass(frozen=True)
class Lab:
    """A result is evidence if it has one of the codes and is past a limit."""

    codes: tuple[Code, ...]
    past: str
    """The SQL condition on `number`."""


def read_codes(settings: OutcomeFile, keys: tuple[str, ...] = CODE_KEYS, prefix: str = "") -> tuple[Code, ...]:
    """The codes of these settings, whose names may have a prefix as in `chronic_icd9`."""
    return tuple(
        Code(key, written)
        for key in keys
        for written in settings.texts(prefix + key, *SYSTEMS[key][1:], numbers=key in ("concepts", "cohort", "items"))
    )


def _read_lab(lab: OutcomeFile) -> Lab:
    remedy = f"Write it as in labs = {LAB_EXAMPLE}."
    if not all(type(item) is int for item in lab.listed("items")) or not (codes := read_codes(lab, LAB_KEYS)):
        raise lab.mistake("a lab needs a list of item ids, or of other codes", remedy)
    limits = {side: lab.values[side] for side in LIMITS if side in lab}
    if not limits or not all(type(limit) in (int, float) and math.isfinite(limit) for limit in limits.values()):
        raise lab.mistake("a lab needs a number as its limit 'below' or 'above'", remedy)
    if limits.get("below", -math.inf) > limits.get("above", math.inf):
        raise lab.mistake("every result is past a lab's limits", "Make 'below' less than 'above'.")
    return Lab(codes, " OR ".join(f"number {LIMITS[side]} '{limit!r}'::DOUBLE" for side, limit in limits.items()))


def read_labs(settings: OutcomeFile) -> tuple[Lab, ...]:
    return tuple(map(_read_lab, settings.tables("labs", (*LAB_KEYS, *LIMITS), LAB_EXAMPLE)))
