"""The layouts that MIMIC-III and MIMIC-IV share, given the few names in which they differ."""

import gzip
import re
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from bench.records.io.files import is_gzip
from bench.records.io.kinds import Kind
from bench.records.recipes import FileLayout
from bench.utils.names import normalise_name

IDS: dict[str, Kind] = {"subject_id": "whole id", "hadm_id": "whole id"}
SELECT_IDS = "subject_id AS patient_id, hadm_id AS visit_id"
NOTE_TEXT = r"coalesce(if(contains(text, chr(13)), regexp_replace(text, '\r\n?', chr(10), 'g'), text), '') AS text"
"""With MIMIC's own line ends, whichever program saved the file."""
NO_PATIENT = ("no patient id", "subject_id IS NULL")
NO_IDS = (NO_PATIENT, ("no admission id", "hadm_id IS NULL"))
_EVENT: dict[str, Kind] = {**IDS, "itemid": "whole", "charttime": "time"}
_SELECT_EVENT = "itemid::INTEGER AS item, charttime AS time"
_UNPLACED = (NO_PATIENT, ("no item", "itemid IS NULL"), ("no time", "charttime IS NULL"))

LABS = FileLayout(
    {**_EVENT, "valuenum": "number"}, f"{SELECT_IDS}, {_SELECT_EVENT}, valuenum AS number", _UNPLACED, item="itemid"
)
LAB_EVENTS = replace(
    LABS,
    columns={**LABS.columns, "storetime": "time"},
    select=f"{SELECT_IDS}, charttime AS time, storetime AS store_time, false AS date_only,"
    " 'LAB//' || itemid AS code, valuenum AS number",
    optional=("storetime",),
)
"""Only MIMIC-IV says when a result was stored."""
SERVICES = FileLayout(
    {**IDS, "transfertime": "time", "curr_service": "category"},
    f"{SELECT_IDS}, transfertime AS time, curr_service AS service",
    NO_IDS,
)


def admissions(race: str) -> FileLayout:
    times: dict[str, Kind] = dict.fromkeys(("admittime", "dischtime", "deathtime"), "time")
    labels: dict[str, Kind] = dict.fromkeys((race, "insurance", "admission_type", "admission_location"), "category")
    death = "coalesce(deathtime, if(hospital_expire_flag, dischtime, NULL))"  # a few of MIMIC-IV's have only the flag
    select = f"{SELECT_IDS}, admittime, dischtime, {death} AS deathtime, {race} AS race, insurance, admission_type"
    columns: dict[str, Kind] = {**IDS, **times, **labels, "hospital_expire_flag": "yes/no"}
    return FileLayout(columns, f"{select}, admission_location", NO_IDS, "hadm_id", optional=("hospital_expire_flag",))


def visits_sql(age: str, birth_year: str) -> str:
    return f"""
        SELECT patient_id, visit_id, admittime AS admit_time, dischtime AS discharge_time, deathtime AS death_time,
            ({age})::DOUBLE AS age, gender AS sex, race, insurance, admission_type,
            admission_location AS admission_source, ({birth_year})::INTEGER AS birth_year, 'inpatient' AS kind,
            upper(admission_type) IN ('ELECTIVE', 'SURGICAL SAME DAY ADMISSION') AS elective, NULL::VARCHAR AS site
        FROM admissions LEFT JOIN patients ON patient_id = subject_id"""


def patients_sql(birth: str) -> str:
    return f"""
        SELECT subject_id AS patient_id, ({birth})::TIMESTAMP AS birth_time, gender AS sex, NULL::VARCHAR AS race,
            dod AS death_time
        FROM patients"""


def stays(stay: str, wards: bool) -> FileLayout:
    columns: dict[str, Kind] = {**IDS, stay: "whole id", "intime": "time", "outtime": "time"}
    columns |= {"first_careunit": "category", "last_careunit": "category"}
    if wards:
        columns |= {"first_wardid": "numbered id", "last_wardid": "numbered id"}
    first, last = ("first_wardid", "last_wardid") if wards else ("NULL::VARCHAR", "NULL::VARCHAR")
    select = (
        f"{SELECT_IDS}, {stay} AS stay_id, intime AS in_time, outtime AS out_time,"
        f" first_careunit AS first_unit, last_careunit AS last_unit, {first} AS first_ward, {last} AS last_ward"
    )
    return FileLayout(columns, select, (*NO_IDS, ("no stay id", f"{stay} IS NULL")), unique=stay)


def _icu_events(stay: str, values: dict[str, Kind], select: str, error: str | None) -> FileLayout:
    columns: dict[str, Kind] = {**_EVENT, stay: "whole id", **values}
    select = f"{SELECT_IDS}, {stay} AS stay_id, {_SELECT_EVENT}, {select}"
    if error is None:
        return FileLayout(columns, select, _UNPLACED, item="itemid")
    return FileLayout(
        {**columns, error: "yes/no"}, select, (("flagged as an error", f'"{error}"'), *_UNPLACED), item="itemid"
    )


def charts(stay: str, error: str | None = None) -> FileLayout:
    return _icu_events(stay, {"value": "category", "valuenum": "number"}, "valuenum AS number, value AS text", error)


def outputs(stay: str, error: str | None = None) -> FileLayout:
    return _icu_events(stay, {"value": "number"}, "value AS number", error)


def _has_column(path: Path, names: str) -> bool:
    """Whether a file's header has one of these names. A damaged file has none, and gets its message when it is read."""
    try:
        with gzip.open(path) if is_gzip(path) else path.open("rb") as file:
            lines = file.read(2048).decode(errors="replace").splitlines()
    except (OSError, EOFError, zlib.error):
        return False
    headers = (normalise_name(line.replace("\t", ",")) for line in lines)
    return any("subjectid" in header and re.search(rf"\b({names})\b", header) for header in headers)


def is_mimic(files: Mapping[str, Path]) -> bool:
    """Whether tables with MIMIC's names are MIMIC's. Anyone may have a `patients` or an `admissions` table."""
    with_admissions = (file for role, file in files.items() if role != "patients")  # MIMIC's has no hadm_id
    return any(_has_column(file, "hadmid") for file in with_admissions) or len(files) > 3


def is_fourth(files: Mapping[str, Path]) -> bool:
    """Whether they have a column that only MIMIC-IV has."""
    return any(_has_column(file, "anchorage|icdversion|stayid|noteid") for file in files.values())


def name(release: str, folder: Path) -> str:
    return f"{release}-demo" if "demo" in folder.name.lower() else release
