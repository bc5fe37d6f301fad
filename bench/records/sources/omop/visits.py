"""OMOP's people and visits as the tables `patients`, `visits` and `export_info`."""

from bench.records.sources.exports import rules
from bench.utils.sql_dates import latest

ROLES = ("person", "death", "visit_occurrence", "concept", "concept_ancestor", "cdm_source")
"""The tables that these queries read."""
MALE, FEMALE, HISPANIC = 8507, 8532, 38003563
RACES = {8527: "White", 8516: "Black or African American", 8515: "Asian", 8657: "American Indian or Alaska Native"}
KINDS = {
    "inpatient": (9201, 262, 8717),
    "emergency": (9203, 8870),
    "outpatient": (9202, 8756, 8940, 581477),
}
"""The commonest concepts of each kind. The vocabulary, where it is there, adds their descendants."""
THROUGH_EMERGENCY, STILL_PATIENT, PATIENT_DIED = 262, 32220, 4216643
HOME_OR_NURSING = (8536, 581476, 8863)


def _name(concept: str) -> str:
    return f"(SELECT min(name) FROM concept WHERE concept_id = nullif({concept}, 0))"


_RACE = " ".join(f"WHEN race_concept_id = {concept} THEN '{name}'" for concept, name in RACES.items())
# Of several records of a death, the earliest day is taken, and within it one that has a time.
PATIENTS = f"""
SELECT person_id AS patient_id, birth_time,
    CASE gender_concept_id WHEN {MALE} THEN 'M' WHEN {FEMALE} THEN 'F'
        ELSE nullif(regexp_extract(upper(gender_source_value), '^([FM])(EMALE|ALE)?$', 1), '') END AS sex,
    CASE WHEN ethnicity_concept_id = {HISPANIC} THEN 'Hispanic or Latino' {_RACE}
        ELSE coalesce({_name("race_concept_id")}, race_source_value) END AS race,
    death_time
FROM person FULL JOIN (
    SELECT person_id, arg_min(time, {latest("time")}) AS death_time FROM death GROUP BY person_id
) USING (person_id)
"""

_EXPORTED = "SELECT max(exported) FROM cdm_source"
_BY_CONCEPT = " ".join(f"WHEN visit_concept_id IN {concepts} THEN '{kind}'" for kind, concepts in KINDS.items())
_BY_ANCESTOR = " ".join(
    f"WHEN visit_concept_id IN (SELECT descendant FROM concept_ancestor WHERE ancestor IN {concepts}) THEN '{kind}'"
    for kind, concepts in KINDS.items()
)
_BY_NAME = rules.kind_named("concat_ws(' ', visit_name, visit_source_value)")
_HOW_ADMITTED = "concat_ws(' ', visit_source_value, from_value)"
# A stay that goes on is given the day of the export as its end, and should be marked "still patient".
_GIVEN = f"""
SELECT patient_id, visit_id, admit_time, end_time, site, kind, admission_source,
    {STILL_PATIENT} IN (visit_type_concept_id, to_concept)
        OR kind = 'inpatient' AND ({_EXPORTED}) BETWEEN admit_time::DATE AND end_time::DATE
            AND coalesce(to_concept, 0) = 0 AND to_value ISNULL AS ongoing,
    if(visit_concept_id = {THROUGH_EMERGENCY}, false, {rules.says_elective(_HOW_ADMITTED)}) AS elective,
    if(to_concept = {PATIENT_DIED}, true,
        coalesce({rules.says_died("to_value")}, if(to_concept IN {HOME_OR_NURSING}, false, NULL))) AS died
FROM (
    SELECT *, CASE {_BY_CONCEPT} {_BY_ANCESTOR} ELSE {_BY_NAME} END AS kind,
        coalesce(from_value, {_name("from_concept")}) AS admission_source
    FROM (SELECT *, {_name("visit_concept_id")} AS visit_name FROM visit_occurrence)
)
"""
VISITS = rules.visits_sql(_GIVEN, PATIENTS)


def export_info_sql(zone: str | None) -> str:
    return rules.export_info_sql(_EXPORTED, "FROM visit_occurrence", zone)
