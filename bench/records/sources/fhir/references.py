"""References and codes, in one spelling each."""

import re
from functools import lru_cache
from urllib.parse import unquote

from bench.records.sources.fhir.resources import Concept, Identifier, Reference

_LITERAL = re.compile(r"(?:.*/)?(?P<type>[A-Z][A-Za-z]+)/(?P<id>[^/?]+)(?:/_history/[^/]*)?/?")
_SYSTEMS = {
    "SNOMED": r"snomed|2\.16\.840\.1\.113883\.6\.96$",
    "LOINC": r"loinc|2\.16\.840\.1\.113883\.6\.1$",
    "RXNORM": r"rxnorm|2\.16\.840\.1\.113883\.6\.88$",
    "ICD9": r"icd-?9|2\.16\.840\.1\.113883\.6\.(2|42|103|104)$",
    "ICD10": r"icd-?10|2\.16\.840\.1\.113883\.6\.(3|4|90)$",
    "CPT4": r"ama-assn\.org/go/cpt|2\.16\.840\.1\.113883\.6\.12$",
}
_OF_PROCEDURES = {"ICD9": "ICD9PROC", "ICD10": "ICD10PCS"}
LOCAL = "SOURCE"


def identified(identifier: Identifier) -> str:
    return f"{identifier.system or ''}|{identifier.value}"


@lru_cache(4096)
def target_of(url: str, kind: str) -> str | None:
    """The id in `Patient/1`, `https://…/Patient/1/_history/2` or `urn:uuid:1`, or else an identifier as `SYSTEM|VALUE`.

    It is None where the reference is to another kind of resource, or to one that is contained in its own.
    """
    before, search, identifier = url.partition("?identifier=")
    if search:
        return unquote(identifier) if before.endswith(kind) else None
    if literal := _LITERAL.fullmatch(url):
        return literal["id"] if literal["type"] == kind else None
    return None if url.startswith("#") else url.removeprefix("urn:uuid:")


def target(reference: Reference, kind: str) -> str | None:
    if reference.reference:
        return target_of(reference.reference, kind)
    return identified(reference.identifier) if reference.identifier and reference.identifier.value else None


@lru_cache(256)
def _system(url: str) -> str:
    return next((name for name, pattern in _SYSTEMS.items() if re.search(pattern, url, re.IGNORECASE)), LOCAL)


@lru_cache(1 << 16)
def codes_of(concept: Concept, of_procedure: bool = False) -> tuple[str, ...]:
    """Its codes as `events` spells them, such as ICD10//I509. Those of standard systems come first."""
    codes = []
    for coding in concept.coding:
        system, code = _system(coding.system or ""), (coding.code or "").strip()
        if system in _OF_PROCEDURES:
            system, code = _OF_PROCEDURES[system] if of_procedure else system, code.replace(".", "").upper()
        if code:
            codes.append(f"{system}//{code}")
    return tuple(sorted(set(codes), key=lambda code: (code.startswith(LOCAL), code)))
