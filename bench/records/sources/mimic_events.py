"""MIMIC's labs and diagnoses as `events`, with codes in the style of MEDS: LAB//50912, ICD9//5849, ICD10//N179."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.core.records import SCHEMA, Records
from bench.records.events import Codes, code_pattern, endings
from bench.records.recipes import Recipe, RecipeBook
from bench.records.sources.mimic import LAB_EVENTS
from bench.records.sources.mimic_features import feature_kinds, features_file

_NO_EVENTS = ", ".join(f"NULL::{kind} AS {name}" for name, kind in map(str.split, SCHEMA["events"].split(",")))
# Diagnoses are coded after the stay, so none is known before its discharge.
_DISCHARGED = "admissions.visit_id = diagnoses_icd.visit_id AND dischtime IS NOT NULL"
_DIAGNOSES = f"""
SELECT diagnoses_icd.patient_id, diagnoses_icd.visit_id, greatest(admittime, dischtime), greatest(admittime, dischtime),
    false, 'ICD' || version || '//' || code, NULL
FROM diagnoses_icd JOIN admissions ON {_DISCHARGED}"""
_UNDATED = {
    "diagnoses_icd: no time of discharge": f"SELECT count(*) FROM diagnoses_icd ANTI JOIN admissions ON {_DISCHARGED}"
}
_LAB_ROLES, _DIAGNOSIS_ROLES = {"labevents"}, {"diagnoses_icd", "admissions"}


def _events(book: RecipeBook, codes: Codes) -> Path:
    """A file is read only if one of the codes can be in it, and of the labs only the items that were asked for."""
    layouts, queries, dropped = {}, [f"(SELECT {_NO_EVENTS} LIMIT 0)"], {}
    labs = endings(codes, "LAB//")
    if labs != [] and book.source.files.keys() >= _LAB_ROLES:
        layouts["labevents"] = LAB_EVENTS
        queries.append("FROM labevents")
    wants_diagnoses = any(endings(codes, prefix) != [] for prefix in ("ICD9//", "ICD10//"))
    if wants_diagnoses and book.source.files.keys() >= _DIAGNOSIS_ROLES:
        layouts |= {**book.recipes["diagnoses"].layouts, "admissions": book.recipes["visits"].layouts["admissions"]}
        queries.append(_DIAGNOSES)
        dropped = _UNDATED
    pattern = code_pattern(codes).replace("'", "''")
    sql = f"FROM ({' UNION ALL '.join(queries)}) WHERE regexp_matches(code, '{pattern}')"
    items = None if labs is None else [int(item) for item in labs if item.isdecimal() and len(item) < 16]
    return book.parquet(Recipe(layouts, sql, dropped=dropped), items)


def with_events(book: RecipeBook, file_name: Callable[[str], str]) -> Records:
    """The book's records, and `events` and `features` from whichever of their files the source has."""
    records, present = book.records(file_name), book.source.files.keys()
    absent = " and ".join(map(file_name, sorted((_LAB_ROLES | _DIAGNOSIS_ROLES) - present)))
    events = {"events": partial(_events, book)} if present >= _LAB_ROLES or present >= _DIAGNOSIS_ROLES else {}
    missing = {"events": absent} if absent else {}
    features = {"features": lambda _: features_file(book)} if feature_kinds(book) else {}
    return replace(
        records,
        tables={**records.tables, **events, **features},
        features=partial(feature_kinds, book),
        missing={**records.missing, **missing},
        inputs=("visits", "features"),
    )
