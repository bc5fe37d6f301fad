"""MIMIC-III files written row by row, for tests in which every value matters."""

import csv
from datetime import datetime, timedelta

from bench.core.registry import TASKS
from bench.core.task import TaskOptions
from bench.records.sources import mimic3
from bench.text.markup.notes import with_plain_notes
from bench.utils.cache import Cache

ADMITTED = datetime(2150, 3, 1, 8)
ROUTINE = "Resting. Cough, fever, edema, nausea, wheeze, rash and tremor.\nInsulin, heparin, aspirin, morphine, oxygen."
HEADERS = {
    "PATIENTS": "SUBJECT_ID GENDER DOB",
    "ADMISSIONS": "SUBJECT_ID HADM_ID ADMITTIME DISCHTIME DEATHTIME"
    " ADMISSION_TYPE ADMISSION_LOCATION INSURANCE ETHNICITY",
    "ICUSTAYS": "SUBJECT_ID HADM_ID ICUSTAY_ID FIRST_CAREUNIT LAST_CAREUNIT FIRST_WARDID LAST_WARDID INTIME OUTTIME",
    "DIAGNOSES_ICD": "SUBJECT_ID HADM_ID ICD9_CODE",
    "SERVICES": "SUBJECT_ID HADM_ID TRANSFERTIME CURR_SERVICE",
    "NOTEEVENTS": "SUBJECT_ID HADM_ID CHARTDATE CHARTTIME STORETIME CATEGORY ISERROR TEXT",
    "LABEVENTS": "SUBJECT_ID HADM_ID ITEMID CHARTTIME VALUENUM",
    "CHARTEVENTS": "SUBJECT_ID HADM_ID ICUSTAY_ID ITEMID CHARTTIME VALUE VALUENUM ERROR",
    "OUTPUTEVENTS": "SUBJECT_ID HADM_ID ICUSTAY_ID CHARTTIME ITEMID VALUE ISERROR",
}


def at(hours):
    """The time so many hours after every admission's start, 08:00. Midnights are at 16, 40, 64 and so on."""
    return None if hours is None else ADMITTED + timedelta(seconds=round(3600 * hours))


class Admission:
    def __init__(self, hospital, patient, visit):
        self.hospital, self.patient, self.id = hospital, patient, visit

    def add(self, table, *values, linked=True):
        self.hospital.rows[table].append([self.patient, self.id if linked else None, *values])
        return self

    def note(self, hours, text=ROUTINE, category="Nursing", stored=None, date_only=False, error=None, linked=True):
        time = None if date_only else at(hours)
        return self.add("NOTEEVENTS", at(hours).date(), time, at(stored), category, error, text, linked=linked)

    def summary(self, hours, text):
        return self.note(hours, text, "Discharge summary", date_only=True)

    def lab(self, hours, item, number, linked=True):
        return self.add("LABEVENTS", item, at(hours), number, linked=linked)

    def chart(self, hours, item, value, error=None):
        return self.add(
            "CHARTEVENTS", self.id, item, at(hours), value, None if isinstance(value, str) else value, error
        )

    def ulcer(self, hours):
        return self.chart(hours, 551, "Through Dermis")

    def urine(self, hours, volume, item=226559, error=None):
        return self.add("OUTPUTEVENTS", self.id, at(hours), item, volume, error)

    def code(self, code):
        return self.add("DIAGNOSES_ICD", code)


class Hospital:
    def __init__(self, root):
        self.root, self.rows, self.admissions = root, {table: [] for table in HEADERS}, 0
        self.folder, self.cache = root / "mimic", Cache(root / "cache")

    def admit(self, hours=272, sex="M", born="2090-01-01", patient=None, icu=True, noted=True, died=None, **given):
        """An admission of so many hours, by default in the ICU and with a note at 10:00 each day."""
        self.admissions += 1
        admission = Admission(self, patient or self.admissions, str(100_000 + self.admissions))
        if patient is None:
            self.rows["PATIENTS"].append([admission.patient, sex, born])
        labels = {"kind": "EMERGENCY", "source": "EMERGENCY ROOM ADMIT", "insurance": "Medicare", "race": "WHITE"}
        admission.add("ADMISSIONS", at(0), at(hours), at(died), *(labels | given).values())
        if icu:
            admission.add("ICUSTAYS", admission.id, "MICU", "MICU", 1, 1, at(0.5), at(hours if icu is True else icu))
        for hour in range(2, int(hours), 24) if noted else ():
            admission.note(hour)
        return admission

    def write(self, without=()):
        self.folder.mkdir(parents=True, exist_ok=True)
        for table in HEADERS.keys() - set(without):
            with (self.folder / f"{table}.csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file, lineterminator="\n").writerows([HEADERS[table].split(), *self.rows[table]])
        return self.folder

    def records(self):
        return mimic3.read(mimic3.recognise(self.folder), self.cache)

    def cohort(self, task, **options):
        self.write()
        task = TASKS.find(task).load()() if isinstance(task, str) else task
        return task.build(with_plain_notes(self.records()), TaskOptions(**options))


def visits_of(cohort):
    return {row["visit_id"]: row for row in cohort.visits.to_pylist()}
