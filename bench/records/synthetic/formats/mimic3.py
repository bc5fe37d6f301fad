"""MIMIC-III 1.4: one folder of gzipped tables, with upper-case names and headers."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.records.synthetic import charting, prose
from bench.records.synthetic.arrays import DAY, HOUR, YEAR, Ints, digits, joined, named, stack, stamps, table
from bench.records.synthetic.formats import Files, mimic
from bench.records.synthetic.formats.mimic import Columns, ids, laid_out
from bench.records.synthetic.hospital import Hospital

HEADERS = {
    "PATIENTS": "subject_id gender dob dod dod_hosp dod_ssn expire_flag",
    "ADMISSIONS": "subject_id hadm_id admittime dischtime deathtime admission_type admission_location"
    " discharge_location insurance language religion marital_status ethnicity edregtime edouttime diagnosis"
    " hospital_expire_flag has_chartevents_data",
    "ICUSTAYS": "subject_id hadm_id icustay_id dbsource first_careunit last_careunit first_wardid last_wardid"
    " intime outtime los",
    "DIAGNOSES_ICD": "subject_id hadm_id seq_num icd9_code",
    "SERVICES": "subject_id hadm_id transfertime prev_service curr_service",
    "NOTEEVENTS": "subject_id hadm_id chartdate charttime storetime category description cgid iserror text",
    "LABEVENTS": "subject_id hadm_id itemid charttime value valuenum valueuom flag",
    "CHARTEVENTS": "subject_id hadm_id icustay_id itemid charttime storetime cgid value valuenum valueuom warning"
    " error resultstatus stopped",
    "OUTPUTEVENTS": "subject_id hadm_id icustay_id charttime itemid value valueuom storetime cgid stopped newbottle"
    " iserror",
}
_UNITS = ("MICU", "SICU", "CCU", "CSRU")
_TYPES = ("EMERGENCY", "URGENT", "ELECTIVE", "NEWBORN")
_SOURCES = ("EMERGENCY ROOM ADMIT", "TRANSFER FROM HOSP/EXTRAM", *["PHYS REFERRAL/NORMAL DELI"] * 2)


def _patients(hospital: Hospital) -> Columns:
    admissions = hospital.admissions
    first, last = admissions.number == 0, admissions.is_last
    years = np.where(admissions.age >= mimic.OLDEST_SHOWN + 1, 300, admissions.age)
    born = (admissions.admit - (years * YEAR).astype(np.int64))[first]
    death = stamps(admissions.discharge[last] // DAY * DAY, admissions.died[last])
    return {
        "subject_id": admissions.patient_id[first],
        "gender": mimic.sexes(hospital).filter(first),
        "dob": stamps(born // DAY * DAY),
        "dod": death,
        "dod_hosp": death,
        "expire_flag": admissions.died[last].astype(int),
    }


def _admissions(hospital: Hospital, stays: charting.Stays) -> Columns:
    admissions = hospital.admissions
    kind = np.select([admissions.age == 0, admissions.elective, hospital.chance(0.2)], [3, 2, 1], 0)
    return (ids(hospital) | mimic.admission_times(hospital)) | {
        "admission_type": named(_TYPES, kind),
        "admission_location": named(_SOURCES, kind),
        "discharge_location": named(("HOME", "DEAD/EXPIRED"), admissions.died),
        "insurance": admissions.insurance,
        "ethnicity": admissions.race,
        "hospital_expire_flag": admissions.died.astype(int),
        "has_chartevents_data": stays.any.astype(int),
    }


def _stays(hospital: Hospital, stays: charting.Stays) -> Columns:
    visit, columns = mimic.stay_rows(hospital, stays, _UNITS)
    closed = hospital.chance(0.997)[visit]
    return (ids(hospital, visit) | columns) | {
        "dbsource": named(("metavision", "carevue"), hospital.admissions.early_era[visit]),
        "first_wardid": pc.add(pc.index_in(columns["first_careunit"], pa.array(_UNITS)), 12),
        "last_wardid": pc.add(pc.index_in(columns["last_careunit"], pa.array(_UNITS)), 12),
        "outtime": pc.if_else(closed, columns["outtime"], None),
        "los": pc.if_else(closed, columns["los"], None),
    }


def _diagnoses(hospital: Hospital) -> Columns:
    """A few rows have no code."""
    codes = table(mimic.diagnoses(hospital, icd10=False)).rename_columns({"icd_code": "icd9_code"})
    return _columns(stack(codes, table(ids(hospital, np.flatnonzero(hospital.chance(0.003))))))


def _notes(hospital: Hospital) -> Columns:
    admissions, visit = hospital.admissions, hospital.visit

    def rows(visit: Ints, time: Ints, category: str | pa.Array, text: str | pa.Array, **more: object) -> pa.Table:
        columns = {"chartdate": stamps(time).cast(pa.date32()), "category": category, "description": "Report"}
        return table(ids(hospital, visit) | columns | {"text": text} | more)

    def timed(day: Ints, delay: int, category: str | pa.Array, text: str | pa.Array, **more: object) -> pa.Table:
        times = {"charttime": stamps(charted[day] + delay), "storetime": stamps(stored[day] + delay)}
        return rows(visit[day], charted[day] + delay, category, text, **(times | more))

    def some(share: float) -> Ints:
        return np.flatnonzero(hospital.daily_chance(share))

    charted, stored = mimic.note_times(hospital)
    author = np.where(admissions.early_era[visit], 0, 1 + (hospital.day == 0))
    category = named(("Nursing/other", "Nursing", "Physician "), author)
    daily = timed(np.arange(len(visit)), 0, category, prose.daily_notes(hospital))
    wrong = hospital.daily_chance(0.003)
    films, tracings = some(0.6 if hospital.real_size else 0.03), some(0.22 if hospital.real_size else 0.02)
    shifts, stray = some(0.45 if hospital.real_size else 0), some(0.003)
    summarised, amended = hospital.chance(0.98), hospital.chance(0.05)
    added = np.flatnonzero(summarised & amended)
    film = joined("CHEST (PORTABLE AP) #", digits(films), ": Lines unchanged.", prose.bulk(hospital, len(films), 1_600))
    shift = joined("Shift note ", digits(shifts), prose.bulk(hospital, len(shifts), 1_400))
    summaries = prose.discharge_summaries(hospital)
    return _columns(
        stack(
            daily,
            daily.take(some(0.01)),
            timed(np.flatnonzero(wrong), 0, "Nursing", prose.wrong_patient(hospital, wrong), iserror=1),
            timed(films, 0, "Radiology", film, storetime=None),
            timed(shifts, HOUR // 4, "Respiratory ", shift),
            timed(stray, 200 * DAY, "Radiology", "Follow-up film. Lungs are clear.", storetime=None),
            rows(visit[tracings], charted[tracings], "ECG", "Sinus rhythm. No change from the previous tracing."),
            rows(visit[stray], charted[stray] - 20 * DAY, "Echo", "Outpatient study. Normal valves.", hadm_id=None),
            rows(np.arange(len(admissions)), admissions.discharge, "Discharge summary", summaries).filter(summarised),
            rows(added, admissions.discharge[added], "Discharge summary", prose.ADDENDUM, description="Addendum"),
        )
    )


def _charts(hospital: Hospital, stays: charting.Stays) -> Columns:
    """Only MetaVision has an error flag."""
    charts = charting.charts(hospital, stays)
    error = pc.if_else(stays.carevue[charts["visit"].to_numpy()], None, charts["error"].cast(pa.int8()))
    return mimic.chart_columns(hospital, stays, charts) | {"error": error}


def _columns(rows: pa.Table) -> Columns:
    return dict(zip(rows.column_names, rows.columns, strict=True))


def tables(hospital: Hospital) -> Iterator[tuple[str, pa.Table]]:
    """Each table in turn. They draw random numbers, so any other format of the same records takes them in order."""

    def laid(name: str, columns: Columns) -> tuple[str, pa.Table]:
        return name, laid_out(HEADERS[name], columns | {"icustay_id": columns.get("stay_id")})

    stays = charting.icu_stays(hospital, carevue=True)
    yield laid("PATIENTS", _patients(hospital))
    yield laid("ADMISSIONS", _admissions(hospital, stays))
    yield laid("ICUSTAYS", _stays(hospital, stays))
    yield laid("DIAGNOSES_ICD", _diagnoses(hospital))
    yield laid("SERVICES", mimic.services(hospital))
    yield laid("NOTEEVENTS", _notes(hospital))
    yield laid("LABEVENTS", mimic.lab_columns(hospital, charting.labs(hospital)))
    yield laid("CHARTEVENTS", _charts(hospital, stays))
    yield laid("OUTPUTEVENTS", mimic.output_columns(hospital, stays))


def files(hospital: Hospital) -> Files:
    for name, rows in tables(hospital):
        rows = rows.add_column(0, "row_id", pa.array(mimic.row_ids(hospital, len(rows))))
        yield f"{name}.csv.gz", rows.rename_columns([column.upper() for column in rows.column_names])
