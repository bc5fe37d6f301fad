"""Finds the events that have an outcome's codes, and refuses a code that occurs nowhere."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from duckdb import ConstantExpression

from bench.core.errors import UserError
from bench.core.records import Records
from bench.core.task import TaskOptions
from bench.records.events import code_pattern
from bench.text import load_terminology

from .codes import Code

MOST_NAMED = 10
_MATCHING = """
SELECT DISTINCT events.* EXCLUDE (code), role
FROM events JOIN (SELECT unnest([{roles}]::VARCHAR[]) AS role, unnest([{codes}]::VARCHAR[]) AS code) USING (code)
WHERE time IS NOT NULL
"""
_UNCHECKED = "Correct or remove it. If it is right, add check_codes = false to the outcome's file."
_NARROWER = "Narrower concepts count only with OMOP's table concept_ancestor or a --terminology: otherwise list them."


@dataclass(frozen=True)
class Matches:
    selection: list[str]
    """What to select of `events`."""
    query: str
    """SQL for the matching rows of `events`. Each has the `role` of its code in place of the code."""
    remarks: list[str]


def _named(codes: Sequence[Code]) -> str:
    return ", ".join(map(str, codes[:MOST_NAMED])) + (" and others" if len(codes) > MOST_NAMED else "")


def _with_descendants(records: Records, options: TaskOptions, codes: set[Code]) -> dict[Code, set[str]]:
    """What each code stands for: itself, and what lies below it in the source's vocabulary or in the terminology."""
    meant = {code: {code.selection} for code in codes}
    with records.connect(descendants=sorted(code.selection for code in codes)) as database:
        below = dict(database.sql("SELECT code, list(descendant) FROM descendants GROUP BY code").fetchall())
    terminology = options.terminology and load_terminology(options.terminology, records.cache)
    for code in codes:
        meant[code].update(below.get(code.selection, ()))
        if terminology and code.key == "snomed":
            meant[code].update(code.system + concept for concept in terminology.descendants([code.written]))
    return meant


def _codes_present(records: Records, selection: list[str]) -> list[str]:
    """The distinct codes of the selected events. A source may give more codes than were selected."""
    with records.connect(events=selection) as database:
        return [code for (code,) in database.sql("SELECT DISTINCT code FROM events WHERE code NOTNULL").fetchall()]


def _is_used(records: Records, code: Code) -> bool:
    """Whether the source has any code of this one's system. Every source with events has some code or other."""
    if not code.system:
        return "events" in records.tables
    return any(found.upper().startswith(code.system) for found in _codes_present(records, [f"{code.system}*"]))


def _check(records: Records, role: str, codes: Sequence[Code], absent: Sequence[Code]) -> None:
    """Refuse a code that no event has, unless the source does not use its system: one file serves several sources."""
    found = {code.key for code in {*codes} - {*absent}}
    used = {key: key in found or _is_used(records, code) for key, code in {code.key: code for code in absent}.items()}
    if mistyped := [code for code in absent if used[code.key]]:
        remedy = [_UNCHECKED, *[_NARROWER] * any(code.key in ("snomed", "concepts") for code in mistyped)]
        raise UserError(f"No event of the data has the code {_named(mistyped)}.", " ".join(remedy))
    if len(absent) == len(codes):
        raise UserError(
            f"The {role} is given by {' and '.join(used)}, and the data has no codes of that kind.",
            "Add codes of a kind that it has: icd9, icd10 and lab items in MIMIC, concepts in OMOP, mostly snomed and"
            " loinc in FHIR, and `codes` in MEDS or your own tables.",
        )


def find_events(records: Records, options: TaskOptions, codes: Mapping[str, Sequence[Code]], check: bool) -> Matches:
    """Convert the events that have these codes, which are listed by their role, such as "outcome".

    New data for `predict` may well lack a code, so it is not checked.
    """
    meant = _with_descendants(records, options, {code for listed in codes.values() for code in listed})
    selection = sorted(set().union(*meant.values()))
    present = _codes_present(records, selection)
    patterns = {code: re.compile(code_pattern(asked), re.IGNORECASE) for code, asked in meant.items()}
    found = {code: list(filter(pattern.match, present)) for code, pattern in patterns.items()}
    for role, listed in codes.items():
        if check and listed and not options.trained_on:
            _check(records, role, listed, [code for code in listed if not found[code]])
    pairs = sorted({(role, match) for role, listed in codes.items() for code in listed for match in found[code]})
    roles, matches = (", ".join(str(ConstantExpression(pair[side])) for pair in pairs) for side in (0, 1))
    absent = sorted((code for code in found if not found[code]), key=str)
    remarks = [f"No event of the data has the code {_named(absent)}."] if absent else []
    return Matches(selection, _MATCHING.format(roles=roles, codes=matches), remarks)
