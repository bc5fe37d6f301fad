"""OMOP CDM 5.4, as a site exports it, with a small vocabulary in the form of a download from Athena."""

from bench.records.synthetic.charting import CREATININE, HEMOGLOBIN
from bench.records.synthetic.formats import Files
from bench.records.synthetic.formats.exports import (
    CONGESTIVE_IN_SNOMED,
    HEART_FAILURE,
    LOINC,
    is_first_block,
    records_of,
)
from bench.records.synthetic.hospital import Hospital

EHR, BILLING = 32817, 32821
LAB_CONCEPTS = {CREATININE: 3016723, HEMOGLOBIN: 3000963}
ANY_FAILURE, CONGESTIVE = 316139, 319835
_LAB_CONCEPT = " ".join(f"WHEN {item} THEN {concept}" for item, concept in LAB_CONCEPTS.items())
_QUERIES = {
    "PERSON.csv": """
        SELECT subject_id AS person_id, if(gender = 'F', 8532, 8507) AS gender_concept_id, year(born) AS year_of_birth,
            month(born) AS month_of_birth, day(born) AS day_of_birth,
            CASE race[:5] WHEN 'WHITE' THEN 8527 WHEN 'BLACK' THEN 8516 WHEN 'ASIAN' THEN 8515 ELSE 0 END
                AS race_concept_id,
            if(race ^@ 'HISPANIC', 38003563, 38003564) AS ethnicity_concept_id, race AS race_source_value
        FROM people""",
    # The time of every other death is unknown.
    "DEATH.csv": f"""
        SELECT subject_id AS person_id, death::DATE AS death_date,
            if(subject_id % 2 = 0, death, NULL) AS death_datetime, {EHR} AS death_type_concept_id
        FROM people WHERE death NOTNULL""",
    "OBSERVATION_PERIOD.csv": f"""
        SELECT subject_id AS observation_period_id, subject_id AS person_id,
            (min(admittime) - INTERVAL 3 DAY)::DATE AS observation_period_start_date,
            coalesce(max(deathtime), max(dischtime) + to_days((subject_id % 700)::INTEGER))::DATE
                AS observation_period_end_date,
            {EHR} AS period_type_concept_id
        FROM admissions GROUP BY subject_id ORDER BY subject_id""",
    "VISIT_OCCURRENCE.csv": f"""
        SELECT visit_id AS visit_occurrence_id, subject_id AS person_id, concept AS visit_concept_id,
            start::DATE AS visit_start_date, start AS visit_start_datetime, finish::DATE AS visit_end_date,
            finish AS visit_end_datetime, {EHR} AS visit_type_concept_id, kind AS visit_source_value,
            origin AS admitted_from_source_value, destination AS discharged_to_source_value
        FROM (
            SELECT subject_id, hadm_id AS visit_id, admittime AS start, dischtime AS finish, admission_type AS kind,
                if(admission_type = 'EMERGENCY', 262, 9201) AS concept, admission_location AS origin,
                discharge_location AS destination
            FROM admissions UNION ALL BY NAME SELECT *, 9202 AS concept, 'CLINIC' AS kind FROM clinic
        ) ORDER BY subject_id, start""",
    # A note has one time, that of its signing, and midnight where only its date is known. Its class is unmapped.
    "NOTE.csv.gz": f"""
        SELECT row_id AS note_id, subject_id AS person_id, signed::DATE AS note_date, signed AS note_datetime,
            {EHR} AS note_type_concept_id, 0 AS note_class_concept_id, description AS note_title, text AS note_text,
            32678 AS encoding_concept_id, 0 AS language_concept_id, hadm_id AS visit_occurrence_id,
            category AS note_source_value
        FROM (SELECT *, coalesce(storetime, charttime, chartdate)::TIMESTAMP_S AS signed FROM noteevents)
        WHERE iserror ISNULL ORDER BY row_id""",
    # A diagnosis is dated at admission, although it was coded after discharge. Most are unmapped.
    "CONDITION_OCCURRENCE.csv": f"""
        SELECT row_id AS condition_occurrence_id, subject_id AS person_id,
            if(icd9_code = '{HEART_FAILURE}', {CONGESTIVE}, 0) AS condition_concept_id,
            admittime::DATE AS condition_start_date, admittime AS condition_start_datetime,
            {BILLING} AS condition_type_concept_id, hadm_id AS visit_occurrence_id, dotted AS condition_source_value
        FROM diagnoses""",
    "MEASUREMENT.csv.gz": f"""
        SELECT row_id AS measurement_id, subject_id AS person_id,
            CASE itemid {_LAB_CONCEPT} ELSE 0 END AS measurement_concept_id, charttime::DATE AS measurement_date,
            charttime AS measurement_datetime, {EHR} AS measurement_type_concept_id, valuenum AS value_as_number,
            hadm_id AS visit_occurrence_id, itemid AS measurement_source_value, valueuom AS unit_source_value
        FROM labevents ORDER BY row_id""",
    # Cohort 1 is the first admission with heart failure.
    "COHORT.csv": f"""
        SELECT 1 AS cohort_definition_id, subject_id, min(dischtime)::DATE AS cohort_start_date,
            max(dischtime)::DATE AS cohort_end_date
        FROM diagnoses WHERE icd9_code = '{HEART_FAILURE}' GROUP BY subject_id ORDER BY subject_id""",
}
_VOCABULARY: dict[str, list[tuple[object, ...]]] = {
    "CONCEPT.csv": [
        ("concept_id", "concept_name", "domain_id", "vocabulary_id", "concept_code"),
        (ANY_FAILURE, "Heart failure", "Condition", "SNOMED", "84114007"),
        (CONGESTIVE, "Congestive heart failure", "Condition", "SNOMED", CONGESTIVE_IN_SNOMED),
        (2_000_000_001, '"Dry" weight', "Measurement", "None", "NA"),  # Athena's quotes are plain characters
        *((LAB_CONCEPTS[item], name, "Measurement", "LOINC", code) for item, (code, name) in LOINC.items()),
    ],
    "CONCEPT_ANCESTOR.csv": [
        ("ancestor_concept_id", "descendant_concept_id"),
        *((ANY_FAILURE, ANY_FAILURE), (ANY_FAILURE, CONGESTIVE), (CONGESTIVE, CONGESTIVE)),
    ],
}


def files(hospital: Hospital) -> Files:
    with records_of(hospital) as database:
        yield from ((name, database.sql(query).to_arrow_table()) for name, query in _QUERIES.items())
    for name, rows in _VOCABULARY.items() if is_first_block(hospital) else ():
        yield name, "".join("\t".join(map(str, row)) + "\n" for row in rows).encode()
