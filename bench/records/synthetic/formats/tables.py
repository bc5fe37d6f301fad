"""A user's own tables. A labels row is a midnight, and its labels are onset in the next 24-96 hours."""

import numpy as np
import pyarrow as pa

from bench.records.synthetic import charting, prose
from bench.records.synthetic.arrays import DAY, HOUR, Ints, named, stack, stamps, table
from bench.records.synthetic.diseases import DISEASES
from bench.records.synthetic.formats import Files, mimic
from bench.records.synthetic.hospital import Hospital


def files(hospital: Hospital) -> Files:
    admissions = hospital.admissions
    patient, first = admissions.patient_id[hospital.visit], admissions.number == 0
    notes = {
        "patient_id": patient,
        "time": stamps(mimic.note_times(hospital)[0]),
        "category": named(("progress", "admission"), hospital.day == 0),
        "text": prose.daily_notes(hospital),
    }
    yield "notes.csv", table(notes)

    labels = {"patient_id": patient, "time": stamps(hospital.day_start + DAY)}
    labels |= {disease.name: hospital.onset_ahead(disease).astype(int) for disease in DISEASES}
    yield "labels.csv", table(labels).filter(np.all([hospital.open_midnights(one) for one in DISEASES], axis=0))

    patients = {"patient_id": admissions.patient_id, "sex": mimic.sexes(hospital), "insurance": admissions.insurance}
    yield "patients.csv", table(patients).filter(first)

    features = {"patient_id": admissions.patient_id, "time": stamps(admissions.admit), "age": admissions.age}
    yield "features.csv", table(features | {"sex": mimic.sexes(hospital), "weight": admissions.weight})
    yield "events.csv", _events(hospital)


def _events(hospital: Hospital) -> pa.Table:
    """The labs, and a heart rate and a blood pressure at noon on each day after the first."""
    admissions, labs = hospital.admissions, charting.labs(hospital)
    visit, time, item = (labs[name].to_numpy() for name in ("visit", "time", "item"))

    def rows(visit: Ints, time: Ints, code: object, value: object) -> pa.Table:
        return table({"patient_id": admissions.patient_id[visit], "time": stamps(time), "code": code, "value": value})

    items = {charting.CREATININE: "creatinine", charting.HEMOGLOBIN: "hemoglobin"}
    distinct, place = np.unique(item, return_inverse=True)
    parts = [rows(visit, time, named([items.get(one, f"lab {one}") for one in distinct], place), labs["number"])]
    visit, noon = hospital.visit[hospital.day > 0], hospital.day_start[hospital.day > 0] + 12 * HOUR
    for code, vital in zip(("heart rate", "mean pressure"), charting.OASIS_VITALS, strict=False):
        level = hospital.rng.normal(vital.mean + vital.per_severity * admissions.severity[visit], vital.spread)
        parts.append(rows(visit, noon, code, level.round()))
    return stack(*parts).sort_by([("patient_id", "ascending"), ("time", "ascending")])
