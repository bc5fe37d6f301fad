"""What the OMOP and FHIR formats are written from: the records of the `mimic3` format, so that all three agree."""

from itertools import islice

import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.records.synthetic.admissions import FIRST_PATIENT
from bench.records.synthetic.arrays import DAY, YEAR, stamps
from bench.records.synthetic.charting import CREATININE, HEMOGLOBIN
from bench.records.synthetic.formats import mimic, mimic3
from bench.records.synthetic.hospital import Hospital
from bench.utils.database import connect

LOINC = {CREATININE: ("2160-0", "Creatinine"), HEMOGLOBIN: ("718-7", "Hemoglobin")}
HEART_FAILURE, CONGESTIVE_IN_SNOMED = "4280", "42343007"
CLINIC = 1_000_000_000
"""Added to an admission's id, it gives that of the clinic visit three days before it."""

_VIEWS = f"""
CREATE VIEW people AS
    SELECT subject_id, gender, born, race, death
    FROM patients JOIN births USING (subject_id) JOIN (
        SELECT subject_id, min(ethnicity) AS race, max(deathtime) AS death FROM admissions GROUP BY subject_id
    ) USING (subject_id) ORDER BY row_id;
CREATE VIEW clinic AS
    SELECT subject_id, hadm_id + {CLINIC} AS visit_id, admittime - INTERVAL 3 DAY AS start,
        start + INTERVAL 30 MINUTE AS finish
    FROM admissions WHERE admission_type <> 'NEWBORN' ORDER BY row_id;
CREATE VIEW diagnoses AS
    SELECT d.row_id, d.subject_id, hadm_id, icd9_code, admittime, dischtime,
        regexp_replace(icd9_code, '^(E...|[^E]..)(.+)', '\\1.\\2') AS dotted
    FROM diagnoses_icd d JOIN admissions USING (hadm_id) WHERE icd9_code NOTNULL ORDER BY d.row_id;
"""


def is_first_block(hospital: Hospital) -> bool:
    return bool(hospital.admissions.patient_id[0] == FIRST_PATIENT)


def records_of(hospital: Hospital) -> DuckDBPyConnection:
    """A database with MIMIC-III's tables up to the labs, and the views `people`, `clinic` and `diagnoses`."""
    database, admissions = connect(), hospital.admissions
    for name, rows in islice(mimic3.tables(hospital), list(mimic3.HEADERS).index("LABEVENTS") + 1):
        database.register(name, rows.append_column("row_id", pa.array(mimic.row_ids(hospital, len(rows)))))
    born = (admissions.admit - (admissions.age * YEAR).astype(int)) // DAY * DAY
    births = pa.table({"subject_id": admissions.patient_id, "born": stamps(born)})
    database.register("births", births.filter(admissions.number == 0))
    database.execute(_VIEWS)
    return database
