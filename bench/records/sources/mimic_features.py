"""MIMIC's structured inputs as `features`: common labs, vital signs, and each admission's diagnoses once it is over."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from bench.records.recipes import FileLayout, Recipe, RecipeBook
from bench.records.sources.mimic_items import FAHRENHEIT, LABS, VITALS

FILES = {"lab": {"labevents"}, "vital": {"chartevents"}, "diagnosis": {"diagnoses_icd", "admissions"}}
"""The first part of each kind of code, and the roles of the files that it needs."""
LAB_HOURS = 2
"""MIMIC-III says only when a specimen was taken. Its result is taken as known so much later."""

_NO_NUMBER = ("no number", "valuenum IS NULL")
_MEASURED = """
SELECT patient_id, NULL::VARCHAR AS visit_id, time, {stored} AS store_time, false AS date_only, code,
    {number} AS number
FROM {role} JOIN (VALUES {codes}) items(item, code) USING (item)"""
# A diagnosis is its category, the code's first three characters. An admission that lies within another one may be
# coded for the same illness, so it is not known until the day after the other has ended.
_DIAGNOSES = """
SELECT DISTINCT d.patient_id, visit_id, ended AS time,
    if(others_ended >= ended, others_ended + INTERVAL 1 DAY, ended) AS store_time, false AS date_only,
    'diagnosis//icd' || version || '//' || left(code, if(version = 9 AND code ^@ 'E', 4, 3)) AS code,
    NULL::DOUBLE AS number
FROM diagnoses_icd d JOIN (
    SELECT visit_id, greatest(admittime, dischtime) AS ended, max(dischtime) OVER earlier AS others_ended
    FROM admissions WHERE dischtime NOTNULL
    WINDOW earlier AS (PARTITION BY patient_id ORDER BY admittime RANGE UNBOUNDED PRECEDING EXCLUDE CURRENT ROW)
) USING (visit_id)"""


def _numbers_of(layout: FileLayout) -> FileLayout:
    """Only what an input needs of a file of measurements, with the time at which each was stored."""
    kept = ("subject_id", "itemid", "charttime", "valuenum", "error")
    return replace(
        layout,
        columns={name: kind for name, kind in layout.columns.items() if name in kept} | {"storetime": "time"},
        select="subject_id AS patient_id, itemid AS item, charttime AS time, storetime, valuenum AS number",
        drop=(*layout.drop, _NO_NUMBER),
        optional=("storetime",),
    )


def _codes(kind: str, items: Mapping[str, Collection[int]]) -> str:
    return ", ".join(f"({item}, '{kind}//{name}')" for name in items for item in items[name])


def feature_kinds(book: RecipeBook) -> dict[str, bool]:
    """The kinds of code whose files the source has, as `Records.features` gives them."""
    return {kind: True for kind, roles in FILES.items() if roles <= book.source.files.keys()}


def features_file(book: RecipeBook) -> Path:
    layouts = {
        role: _numbers_of(one) for name in ("labs", "charts") for role, one in book.recipes[name].layouts.items()
    }
    layouts |= {**book.recipes["diagnoses"].layouts, "admissions": book.recipes["visits"].layouts["admissions"]}
    later = f"coalesce(storetime, time + INTERVAL {LAB_HOURS} HOUR)"
    celsius = f"if(item IN {FAHRENHEIT}, round((number - 32) / 1.8, 1), number)"
    queries = {
        "lab": _MEASURED.format(role="labevents", codes=_codes("lab", LABS), stored=later, number="number"),
        "vital": _MEASURED.format(
            role="chartevents", codes=_codes("vital", VITALS), stored="storetime", number=celsius
        ),
        "diagnosis": _DIAGNOSES,
    }
    sql = " UNION ALL ".join(queries[kind] for kind in feature_kinds(book))
    return book.parquet(Recipe(layouts, sql), [item for items in (LABS | VITALS).values() for item in items])
