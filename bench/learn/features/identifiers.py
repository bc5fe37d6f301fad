"""Finds what could identify a person, so that it enters no vocabulary however many people's notes hold it.

Some identifiers show only in the text, since splitting it leaves pieces that look harmless: `jane.roe@example.org`
becomes four ordinary words. `mask_identifiers` removes those first. `is_identifier` then judges each word alone.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?"
_YEAR = r"(?:19|2[012])\d\d"
_SPANS = {
    "e-mail address": r"[^\s@<>(),;:]+@[a-z][\w-]*(?:\.[\w-]+)*\.[a-z]{2,}",
    "web address": r"\b(?:https?://|www\.)\S+",
    "UUID": r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    "three numbers with hyphens: a date, phone or record number": r"\b[a-z]{0,4}\d+(?:-\d+){2,}\w*",
    "two with a hyphen, one of them long": r"\b[a-z]{0,4}(?:\d+-\d{4,}|\d{4,}-\d+)\b",
    "phone number": r"(?:\(\d{3}\) ?|\b\d{3}[ .])\d{3}[ .-]\d{4}\b",
    "international phone number": r"\+\d{1,3}(?:[ .-]?\(?\d\)?){8,12}\b",
    "phone number with a leading zero": r"\b0\d{1,4}(?:[ /]\d{2,8}){1,3} \d{2,6}\b",
    "labelled number": r"\b(?:mrn|ssn|nhs|acct|pager|ext|tel|phone|fax)\b[ .:#]*\d{3,}(?:[ .-]\d{2,})*\b",
    "date with slashes": rf"\b(?:\d\d?/\d\d?/(?:{_YEAR}|\d\d)|{_YEAR}/\d\d?/\d\d?)\b",
    "date with its month's name": rf"\b(?:{_DAY} {_MONTH},? {_YEAR}|{_MONTH} {_DAY},? {_YEAR}|{_DAY}-{_MONTH}-\d\d+)\b",
}
_SPAN = "(?i)" + "|".join(_SPANS.values())
"""Python's `re` and Arrow's RE2 read it alike."""

_LONG_NUMBER = re.compile(r"\d{5}|\d{3}[1-9]|\d\.\d+\.\d|\d,\d{3},\d{3}")
"""Four digits pass only as a year, or if they end in 0 as doses and clock times do."""
_QUANTITY = re.compile(r"[\d.,]+(?:[a-z]{0,2}x[\d.,]+)*[^\W\d]*")
"""A number or a size, with any unit: 98.6, 500mg, 2.5x3x1cm."""
_CLINICAL = re.compile(
    r"[ycrpa]*t[0-4xi][a-z]*\d?[ycp]*n[0-3x][a-z]*\d?(?:[ycp]*m[01x][a-d]?)?(?:[glvr][0-4x])*"  # tumour stage
    r"|g\d\d?p\d{1,4}(?:a\d)?"  # pregnancies and births
    r"|e\dv\dm\d"  # Glasgow coma scale
    r"|(?:[clstqv]\d\d?){2,3}"  # vertebrae, heart sounds, ECG waves and leads
)
"""Codes that have as many digits as an identifier."""
LONGEST = 100
"""A longer term that is not all letters is encoded data, and is not searched."""
CODE_DIGITS, CODE_GROUPS = 4, 3
"""Any other mix of letters and digits is an identifier if it has this many digits, or this many groups of digits."""


def mask_identifiers(texts: pa.Array) -> pa.Array:
    """Each text with a space in place of its dates, phone and record numbers, and e-mail and web addresses."""
    import pyarrow.compute as pc

    return pc.replace_substring_regex(texts, _SPAN, " ")


def is_identifier(term: str) -> bool:
    """Whether a word, affix or phrase from notes looks like an identifier.

    `mrn4481920`, `617-555-0123` and `14.03.2024` do. `b12`, `hba1c`, `t2n0m0`, `covid19`, `98.6` and `1000mg` do not.
    A terminology's concept ids look like identifiers too, so do not ask about those.
    """
    if term.isalpha():
        return False
    return (
        len(term) > LONGEST or any(map(_is_code, re.split(r"[\s/_-]+", term.lower()))) or bool(re.search(_SPAN, term))
    )


def _is_code(word: str) -> bool:
    if _CLINICAL.fullmatch(word) or re.fullmatch(_YEAR, word):
        return False
    if _LONG_NUMBER.search(word):
        return True
    groups = re.findall(r"\d+", word)
    return not _QUANTITY.fullmatch(word) and (len(groups) >= CODE_GROUPS or len("".join(groups)) >= CODE_DIGITS)
