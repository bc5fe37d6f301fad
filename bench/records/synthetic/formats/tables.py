"""A user's own tables. A labels row is a midnight, and its labels are onset in the next 24-96 hours."""

import numpy as np

from bench.records.synthetic import prose
from bench.records.synthetic.arrays import DAY, named, stamps, table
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
