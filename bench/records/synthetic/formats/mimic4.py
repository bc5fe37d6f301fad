"""MIMIC-IV 2.2 with its notes. It has no daily notes, so the day's events go into a radiology report."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.records.synthetic import charting, prose
from bench.records.synthetic.arrays import DAY, HOUR, Ints, digits, joined, named, stamps
from bench.records.synthetic.formats import Files, mimic
from bench.records.synthetic.formats.mimic import Columns, ids, laid_out
from bench.records.synthetic.hospital import Hospital

_NOTE = "note_id subject_id hadm_id note_type note_seq charttime storetime text"
_EVENT = "subject_id hadm_id stay_id caregiver_id charttime storetime itemid value"
HEADERS = {
    "hosp/patients": "subject_id gender anchor_age anchor_year anchor_year_group dod",
    "hosp/admissions": "subject_id hadm_id admittime dischtime deathtime admission_type admit_provider_id"
    " admission_location discharge_location insurance language marital_status race edregtime edouttime"
    " hospital_expire_flag",
    "hosp/diagnoses_icd": "subject_id hadm_id seq_num icd_code icd_version",
    "hosp/services": "subject_id hadm_id transfertime prev_service curr_service",
    "hosp/labevents": "labevent_id subject_id hadm_id specimen_id itemid order_provider_id charttime storetime value"
    " valuenum valueuom ref_range_lower ref_range_upper flag priority comments",
    "icu/icustays": "subject_id hadm_id stay_id first_careunit last_careunit intime outtime los",
    "icu/chartevents": f"{_EVENT} valuenum valueuom warning",
    "icu/outputevents": f"{_EVENT} valueuom",
    "note/discharge": _NOTE,
    "note/radiology": _NOTE,
}
_UNITS = ("Medical Intensive Care Unit (MICU)", "Surgical Intensive Care Unit (SICU)", "Coronary Care Unit (CCU)")
_TYPES = ("EW EMER.", "URGENT", "ELECTIVE")
_SOURCES = ("EMERGENCY ROOM", "TRANSFER FROM HOSPITAL", "PHYSICIAN REFERRAL")


def _patients(hospital: Hospital) -> Columns:
    admissions = hospital.admissions
    first, last = admissions.number == 0, admissions.is_last
    age = admissions.age[first].astype(int)
    return {
        "subject_id": admissions.patient_id[first],
        "gender": mimic.sexes(hospital).filter(first),
        "anchor_age": np.where(age > mimic.OLDEST_SHOWN, 91, age),
        "anchor_year": pc.year(stamps(admissions.admit[first])),
        "anchor_year_group": named(("2017 - 2019", "2008 - 2010"), admissions.early_era[first]),
        "dod": stamps(admissions.discharge[last], admissions.died[last]).cast(pa.date32()),
    }


def _admissions(hospital: Hospital) -> Columns:
    admissions = hospital.admissions
    kind = np.where(admissions.elective, 2, hospital.chance(0.2))
    return (ids(hospital) | mimic.admission_times(hospital)) | {
        "admission_type": named(_TYPES, kind),
        "admission_location": named(_SOURCES, kind),
        "discharge_location": named(("HOME", "DIED"), admissions.died),
        "insurance": admissions.insurance,
        "race": admissions.race,
        "hospital_expire_flag": admissions.died.astype(int),
    }


def _labs(hospital: Hospital) -> Columns:
    """Some values are redacted, though their number is good."""
    columns = mimic.lab_columns(hospital, charting.labs(hospital))
    row = mimic.row_ids(hospital, len(columns["value"]))
    return columns | {
        "labevent_id": row,
        "specimen_id": row,
        "value": pc.if_else(row % 50 > 0, columns["value"], "___"),
    }


def _notes(hospital: Hospital, kind: str, visit: Ints, times: tuple[Ints, Ints], text: pa.Array) -> Columns:
    patient = hospital.admissions.patient_id[visit]
    number = np.arange(len(visit)) - np.searchsorted(patient, patient) + 1
    return ids(hospital, visit) | {
        "note_id": joined(digits(patient), f"-{kind}-", digits(number)),
        "note_type": kind,
        "note_seq": number,
        "charttime": stamps(times[0]),
        "storetime": stamps(times[1]),
        "text": pc.replace_substring_regex(text, r"\[\*\*.*?\*\*\]", "___"),
    }


def files(hospital: Hospital) -> Files:
    admissions, stays = hospital.admissions, charting.icu_stays(hospital, carevue=False)
    stay_visit, stay_columns = mimic.stay_rows(hospital, stays, _UNITS)
    charts = charting.charts(hospital, stays).filter(~pc.field("error"))
    summarised = np.flatnonzero(hospital.chance(0.98))
    left, summaries = admissions.discharge[summarised], prose.discharge_summaries(hospital).take(summarised)
    reports = joined("EXAMINATION: CHEST (PORTABLE AP)\n", prose.daily_notes(hospital))
    for name, columns in {
        "hosp/patients": _patients(hospital),
        "hosp/admissions": _admissions(hospital),
        "hosp/diagnoses_icd": mimic.diagnoses(hospital, icd10=True),
        "hosp/services": mimic.services(hospital),
        "hosp/labevents": _labs(hospital),
        "icu/icustays": ids(hospital, stay_visit) | stay_columns,
        "icu/chartevents": mimic.chart_columns(hospital, stays, charts) | {"warning": 0},
        "icu/outputevents": mimic.output_columns(hospital, stays),
        "note/discharge": _notes(hospital, "DS", summarised, (left // DAY * DAY, left + HOUR), summaries),
        "note/radiology": _notes(hospital, "RR", hospital.visit, mimic.note_times(hospital), reports),
    }.items():
        yield f"{name}.csv.gz", laid_out(HEADERS[name], columns)
