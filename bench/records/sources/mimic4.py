"""MIMIC-IV and MIMIC-IV-Note: the folders `hosp`, `icu` and `note`, together or apart."""

from pathlib import Path

from bench.core.records import Records, Source
from bench.records.io.files import find_tables
from bench.records.recipes import FileLayout, Recipe, RecipeBook
from bench.records.sources import mimic, mimic_events
from bench.records.sources.mimic import IDS, NO_IDS, NO_PATIENT, NOTE_TEXT, SELECT_IDS
from bench.utils.cache import Cache

MODULES = {
    "hosp": ("admissions", "patients", "diagnoses_icd", "services", "labevents"),
    "icu": ("icustays", "chartevents", "outputevents"),
    "note": ("discharge", "radiology"),
}
_MODULE_OF = {role: module for module, roles in MODULES.items() for role in roles}

_PATIENTS = FileLayout(
    {"subject_id": "whole id", "gender": "sex", "anchor_age": "whole", "anchor_year": "whole", "dod": "time"},
    "subject_id, gender, anchor_year - anchor_age AS born, dod",
    (NO_PATIENT,),
    unique="subject_id",
    optional=("dod",),
)
_DIAGNOSES = FileLayout(
    {**IDS, "icd_code": "icd code", "icd_version": "whole"},
    f"{SELECT_IDS}, icd_code AS code, icd_version::INTEGER AS version",
    (*NO_IDS, ("no code", "icd_code IS NULL"), ("neither ICD-9 nor ICD-10", "coalesce(icd_version, 0) NOT IN (9, 10)")),
)


def _notes(category: str, note_id: str, date_only: bool) -> FileLayout:
    time = "charttime::DATE::TIMESTAMP" if date_only else "charttime"
    return FileLayout(
        {**IDS, "charttime": "time", "storetime": "time", "text": "text"},
        f"{note_id} AS note_id, {SELECT_IDS}, {time} AS chart_time,"
        f" storetime AS store_time, {date_only} AS date_only, '{category}' AS category, {NOTE_TEXT}",
        (NO_PATIENT, ("no date", "charttime IS NULL")),
    )


RECIPES = {
    "visits": Recipe(
        {"admissions": mimic.admissions(race="race"), "patients": _PATIENTS},
        mimic.visits_sql("year(admittime) - born", "born"),
    ),
    "patients": Recipe({"patients": _PATIENTS}, mimic.patients_sql("try(make_date(born, 1, 1))")),
    "stays": Recipe({"icustays": mimic.stays("stay_id", wards=False)}),
    "diagnoses": Recipe({"diagnoses_icd": _DIAGNOSES}),
    "services": Recipe({"services": mimic.SERVICES}),
    # A discharge summary's `charttime` is only the date of discharge.
    "notes": Recipe(
        {
            "discharge": _notes("discharge summary", "2 * row", date_only=True),
            "radiology": _notes("radiology", "2 * row + 1", date_only=False),
        },
        partial=True,
    ),
    "labs": Recipe({"labevents": mimic.LABS}),
    "charts": Recipe({"chartevents": mimic.charts("stay_id")}),
    "outputs": Recipe({"outputevents": mimic.outputs("stay_id")}),
}


def _folders(path: Path) -> list[Path]:
    """The folder and its modules. The notes may lie as deep as their download puts them: mimic-iv-note/2.2/note."""
    near = [folder for folder in path.iterdir() if folder.is_dir()]
    downloads = [folder for folder in near if "note" in folder.name.lower()]
    deep = [folder for download in downloads for depth in ("*/", "*/*/") for folder in download.glob(depth)]
    modules = [folder for folder in (*near, *deep) if folder.name.lower() in MODULES]
    return sorted({path, *downloads, *modules})


def recognise(path: Path) -> Source | None:
    if not path.is_dir():
        return None
    files = find_tables(_folders(path), _MODULE_OF)
    if not mimic.is_mimic(files):
        return None
    return Source("mimic4", mimic.name("mimic-iv", path), files)


def read(source: Source, cache: Cache) -> Records:
    return mimic_events.with_events(RecipeBook(source, cache, RECIPES), lambda role: f"{_MODULE_OF[role]}/{role}.csv")
