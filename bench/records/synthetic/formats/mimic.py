"""The columns that MIMIC-III and MIMIC-IV share."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.records.synthetic.admissions import FIRST_PATIENT
from bench.records.synthetic.arrays import DAY, HOUR, MINUTE, Ints, minutes, named, spread, stamps, table
from bench.records.synthetic.charting import Stays, outputs
from bench.records.synthetic.conditions import CONDITIONS
from bench.records.synthetic.diseases import DISEASES
from bench.records.synthetic.hospital import Hospital

Columns = dict[str, Any]
OLDEST_SHOWN = 89
ROWS_PER_PATIENT = 20_000


def ids(hospital: Hospital, visit: Ints | slice = slice(None)) -> Columns:
    return {"subject_id": hospital.admissions.patient_id[visit], "hadm_id": hospital.admissions.visit_id[visit]}


def sexes(hospital: Hospital) -> pa.Array:
    return named(("M", "F"), hospital.admissions.female)


def admission_times(hospital: Hospital) -> Columns:
    """As in MIMIC, a very brief stay that ends in death (an organ donor's) has its discharge before its admission."""
    admissions = hospital.admissions
    end = np.where(admissions.died & (admissions.last_day == 1), admissions.admit - 2 * HOUR, admissions.discharge)
    return {"admittime": stamps(admissions.admit), "dischtime": stamps(end), "deathtime": stamps(end, admissions.died)}


def note_times(hospital: Hospital) -> tuple[Ints, Ints]:
    """When each daily note was charted and stored. A few are signed after midnight."""
    rng, size = hospital.rng, len(hospital.day)
    on_arrival = hospital.admissions.admit[hospital.visit] + minutes(rng, size, 20, 90)
    charted = np.where(hospital.day == 0, on_arrival, hospital.day_start + minutes(rng, size, 8 * 60, 13 * 60))
    late = (hospital.day >= 2) & hospital.daily_chance(0.02)
    return charted, charted + minutes(rng, size, 5, 60) + late * 16 * HOUR


def diagnoses(hospital: Hospital, icd10: bool) -> Columns:
    """With `icd10`, the later admissions have ICD-10 codes."""
    admissions = hospital.admissions
    codes = {(item.icd9, item.icd10): hospital.coded[item.name] for item in (*CONDITIONS, *DISEASES)} | {
        ("5856", "N186"): admissions.dialysis,
        ("64891", "O9989"): admissions.pregnant,
        ("04111", "B9561"): hospital.chance(0.05),
        ("E8490", "Y92009"): hospital.chance(0.05),
        ("V5869", "Z79899"): hospital.chance(1),
    }
    present = np.column_stack(list(codes.values()))
    visit, code = np.nonzero(present)
    newer = icd10 & ~admissions.early_era[visit]
    return ids(hospital, visit) | {
        "seq_num": spread(present.sum(axis=1))[1] + 1,
        "icd_code": named([one for pair in codes for one in pair], 2 * code + newer),
        "icd_version": 9 + newer,
    }


def stay_rows(hospital: Hospital, stays: Stays, units: tuple[str, ...]) -> tuple[Ints, Columns]:
    """Each ICU stay's admission, and its columns. A few patients move to another unit."""
    visit, second = spread(stays.any * (1 + stays.twice))
    start = np.where(second, stays.pause[visit] + 2 * HOUR, stays.start[visit])
    end = np.where(stays.twice[visit] & (second == 0), stays.pause[visit], stays.end[visit])
    unit = hospital.rng.integers(len(units), size=len(visit))
    return visit, {
        "stay_id": stays.first_id[visit] + second,
        "first_careunit": named(units, unit),
        "last_careunit": named(units, (unit + hospital.chance(0.03)[visit]) % len(units)),
        "intime": stamps(start),
        "outtime": stamps(end),
        "los": ((end - start) / DAY).round(4),
    }


def services(hospital: Hospital) -> Columns:
    service = named(("MED", "CSURG"), hospital.admissions.elective)
    return ids(hospital) | {"transfertime": stamps(hospital.admissions.admit), "curr_service": service}


def lab_columns(hospital: Hospital, labs: pa.Table) -> Columns:
    columns = ids(hospital, labs["visit"].to_numpy())
    return columns | {
        "hadm_id": pc.if_else(labs["linked"], columns["hadm_id"], None),
        "itemid": labs["item"],
        "charttime": stamps(labs["time"].to_numpy()),
        "value": labs["number"].cast(pa.string()).fill_null("HEMOLYZED, UNABLE TO REPORT"),
        "valuenum": labs["number"],
        "valueuom": labs["unit"],
    }


def _event_columns(hospital: Hospital, stays: Stays, events: pa.Table) -> Columns:
    visit, time = events["visit"].to_numpy(), events["time"].to_numpy()
    return ids(hospital, visit) | {
        "stay_id": stays.id_at(visit, time),
        "itemid": events["item"],
        "charttime": stamps(time),
        "storetime": stamps(time + 20 * MINUTE),
    }


def chart_columns(hospital: Hospital, stays: Stays, charts: pa.Table) -> Columns:
    values = {"value": charts["text"], "valuenum": charts["number"], "valueuom": charts["unit"]}
    return _event_columns(hospital, stays, charts) | values


def output_columns(hospital: Hospital, stays: Stays) -> Columns:
    rows = outputs(hospital, stays)
    return _event_columns(hospital, stays, rows) | {"value": rows["number"], "valueuom": "ml"}


def row_ids(hospital: Hospital, size: int) -> Ints:
    """Values for ROW_ID that no other block of patients uses."""
    return np.arange(size) + 1 + int(hospital.admissions.patient_id[0] - FIRST_PATIENT) * ROWS_PER_PATIENT


def laid_out(header: str, columns: Columns) -> pa.Table:
    """The header's columns in its order, empty where none is given."""
    return table({name: columns.get(name) for name in header.split()})
