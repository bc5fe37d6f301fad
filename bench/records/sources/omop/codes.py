"""OMOP's coded facts as the tables `events`, `features` and `descendants`."""

from bench.records.events import Codes
from bench.records.sources.exports import rules
from bench.records.sources.omop.layouts import FACTS
from bench.records.sources.omop.visits import VISITS

_FACTS = " UNION ALL ".join(f"FROM {table}" for table in FACTS)
_KEY = "domain, concept, source_concept, source_value"
# Each concept's code as other sources spell it, such as SNOMED//84114007 or ICD10//I509.
_CODED = """
SELECT concept_id, name, CASE
    WHEN upper(vocabulary_id) = 'ICD9CM' THEN 'ICD9//' || upper(replace(concept_code, '.', ''))
    WHEN regexp_full_match(upper(vocabulary_id), 'ICD10(CM|GM|CN)?|CIM10')
        THEN 'ICD10//' || upper(replace(concept_code, '.', ''))
    ELSE upper(vocabulary_id) || '//' || concept_code END AS code
FROM concept WHERE concept_id <> 0
"""
_SHAPES = {
    "icd9": ("condition", r"(\d{3}|V\d\d|E[89]\d\d)(\.?\d\d?)?"),
    "icd10": ("condition", r"[A-Z]\d[0-9A-Z](\.?[0-9A-Z]{1,4})?"),
    "snomed": ("condition", r"[1-9]\d{2,14}[01]0\d"),
    "loinc": ("measurement", r"\d{1,7}-\d"),
}
"""Where the vocabulary does not say what a source value is, its shape does."""
_FITS = ", ".join(
    f"source.code ISNULL AND domain = '{domain}' AND regexp_full_match(upper(source_value), '{shape}') AS {system}"
    for system, (domain, shape) in _SHAPES.items()
)
# V45.11 fits both versions of ICD. It is taken to be in those that the other codes are in, or else in ICD-10.
_SPELLINGS = f"""
WITH coded AS NOT MATERIALIZED ({_CODED}), known AS (
    SELECT {_KEY}, standard.code AS standard_code, source.code AS source_code, {_FITS},
        upper(replace(source_value, '.', '')) AS plain
    FROM (SELECT DISTINCT {_KEY} FROM ({_FACTS}))
    LEFT JOIN coded standard ON standard.concept_id = concept
    LEFT JOIN coded source ON source.concept_id = source_concept
), used AS (
    SELECT bool_or(icd9 AND NOT icd10) AS has_icd9, bool_or(icd10 AND NOT icd9) OR NOT has_icd9 AS has_icd10 FROM known
)
SELECT DISTINCT {_KEY}, unnest([
    'OMOP//' || nullif(concept, 0), 'OMOP//' || nullif(source_concept, 0), 'SOURCE//' || nullif(source_value, ''),
    standard_code, source_code,
    if(icd9 AND has_icd9, 'ICD9//' || plain, NULL), if(icd10 AND has_icd10, 'ICD10//' || plain, NULL),
    if(snomed, 'SNOMED//' || plain, NULL), if(loinc, 'LOINC//' || plain, NULL)
]) AS code
FROM known, used
"""
_ONE_CODE = "coalesce('OMOP//' || coalesce(nullif(concept, 0), nullif(source_concept, 0)), 'SOURCE//' || source_value)"
FEATURES = rules.features_sql(rules.held_sql(f"SELECT *, {_ONE_CODE} AS code FROM ({_FACTS})", VISITS))
"""Each fact once, by a code that is the same with and without the vocabulary. No cohort is an input."""
NOTE_KINDS = """
SELECT concept_id, min(name) AS name FROM concept
WHERE concept_id <> 0 AND (
    regexp_matches(concat_ws(' ', domain_id, vocabulary_id, concept_class_id), '(?i)\\b(note|doc|type concept)')
    OR regexp_matches(name, '(?i)\\b(note|summary|report|letter|consult)')
) GROUP BY concept_id
"""


def events_sql(codes: Codes) -> str:
    """A row for each spelling of a fact that was asked for, and for each entry of a cohort that was."""
    asked = rules.is_asked(codes)
    facts = f"FROM ({_FACTS}) JOIN (FROM ({_SPELLINGS}) WHERE code NOTNULL AND {asked}) USING ({_KEY})"
    return f"""
    ({rules.events_sql(rules.held_sql(facts, VISITS))}) UNION ALL ({rules.events_sql(f"FROM cohort WHERE {asked}")})"""


def descendants_sql(codes: Codes) -> str:
    """A concept is asked for by its id, by its vocabulary's code, or as `NAME//heart failure`."""
    return f"""
    WITH asked(code) AS ({rules.quoted(list(codes or ()))}), named AS (
        SELECT concept_id, unnest([code, 'NAME//' || lower(name)]) AS code FROM ({_CODED})
    ), concepts AS (
        SELECT code, concept_id FROM named SEMI JOIN asked USING (code)
        UNION SELECT code, try_cast(code[7:] AS BIGINT) FROM asked WHERE code ^@ 'OMOP//'
    )
    SELECT code, 'OMOP//' || concept_id AS descendant FROM concepts WHERE concept_id NOTNULL
    UNION SELECT code, 'OMOP//' || descendant FROM concepts JOIN concept_ancestor ON ancestor = concept_id"""
