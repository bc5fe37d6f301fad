"""MIMIC-III, full or demo: one folder of CSV files."""

from pathlib import Path

from bench.core.records import Records, Source
from bench.records.io.files import find_tables
from bench.records.recipes import FileLayout, Recipe, RecipeBook
from bench.records.sources import mimic, mimic_events
from bench.records.sources.mimic import IDS, NO_IDS, NO_PATIENT, NOTE_TEXT, SELECT_IDS
from bench.utils.cache import Cache

OLDEST = 91.4
"""The true median age of patients over 89, whose birth dates MIMIC-III moves back to 300 years before admission."""

_PATIENTS = FileLayout(
    {"subject_id": "whole id", "gender": "sex", "dob": "time", "dod": "time"},
    "subject_id, gender, dob, dod",
    (NO_PATIENT,),
    unique="subject_id",
    optional=("dod",),
)
# Counted in calendar years, months and days, so that a birthday is a whole number.
_YEARS = "year(age(admittime, dob)) + month(age(admittime, dob)) / 12 + day(age(admittime, dob)) / 372"
_NOTES = FileLayout(
    {**IDS, "chartdate": "time", "charttime": "time", "storetime": "time"}
    | {"category": "category", "iserror": "yes/no", "text": "text"},
    f"row AS note_id, {SELECT_IDS}, coalesce(charttime, chartdate::DATE) AS chart_time, storetime AS store_time,"
    f" charttime IS NULL AS date_only, lower(category) AS category, {NOTE_TEXT}",
    (("flagged as an error", "iserror"), NO_PATIENT, ("no date", "coalesce(charttime, chartdate) IS NULL")),
)
_DIAGNOSES = FileLayout(
    {**IDS, "icd9_code": "icd code"},
    f"{SELECT_IDS}, icd9_code AS code, 9 AS version",
    (*NO_IDS, ("no code", "icd9_code IS NULL")),
)
RECIPES = {
    "visits": Recipe(
        {"admissions": mimic.admissions(race="ethnicity"), "patients": _PATIENTS},
        mimic.visits_sql(f"CASE WHEN {_YEARS} > 200 THEN {OLDEST} ELSE {_YEARS} END", "year(dob)"),
    ),
    "patients": Recipe({"patients": _PATIENTS}, mimic.patients_sql("dob")),
    "stays": Recipe({"icustays": mimic.stays("icustay_id", wards=True)}),
    "diagnoses": Recipe({"diagnoses_icd": _DIAGNOSES}),
    "services": Recipe({"services": mimic.SERVICES}),
    "notes": Recipe({"noteevents": _NOTES}),
    "labs": Recipe({"labevents": mimic.LABS}),
    "charts": Recipe({"chartevents": mimic.charts("icustay_id", error="error")}),
    "outputs": Recipe({"outputevents": mimic.outputs("icustay_id", error="iserror")}),
}


def recognise(path: Path) -> Source | None:
    if not path.is_dir():
        return None
    files = find_tables([path], {role for recipe in RECIPES.values() for role in recipe.layouts})
    if not mimic.is_mimic(files) or mimic.is_fourth(files):
        return None
    return Source("mimic3", mimic.name("mimic-iii", path), files)


def read(source: Source, cache: Cache) -> Records:
    return mimic_events.with_events(RecipeBook(source, cache, RECIPES), lambda role: f"{role.upper()}.csv")
