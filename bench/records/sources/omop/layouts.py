"""The columns that are read of each table of OMOP CDM 5.3 and 5.4."""

from collections.abc import Mapping
from typing import Any

from bench.records.io.kinds import Kind
from bench.records.recipes import FileLayout
from bench.records.sources.exports.rules import category
from bench.utils.sql_dates import at_midnight

Columns = Mapping[str, Kind]
NO_PERSON = ("no person_id", "person_id ISNULL")
SUMMARY_CONCEPTS = (44814637, 32824, 3020091)
"""A discharge summary as a note type, as a type concept, and in LOINC."""
EQUALS = 4172703
_IDS = "person_id AS patient_id, visit_occurrence_id AS visit_id"


def _layout(required: Columns, optional: Columns, select: str, *drop: tuple[str, str], **more: Any) -> FileLayout:
    return FileLayout({**required, **optional}, select, drop, optional=tuple(optional), **more)


def _time(name: str) -> str:
    """The optional `_datetime`, or else the `_date`. A datetime days before its date is a placeholder."""
    return (
        f"if({name}_datetime >= {name}_date - INTERVAL 1 DAY, {name}_datetime, coalesce({name}_date, {name}_datetime))"
    )


def _dated(name: str) -> tuple[str, str]:
    return "no date", f"{_time(name)} ISNULL"


def _either(*names: str) -> Columns:
    """A concept and its source value, under the names of both versions."""
    kinds: Columns = {"concept_id": "whole", "source_value": "category"}
    return {f"{name}_{suffix}": kind for suffix, kind in kinds.items() for name in names}


PERSON = _layout(
    {"person_id": "key", "year_of_birth": "whole"},
    {
        "month_of_birth": "whole",
        "day_of_birth": "whole",
        "birth_datetime": "text",
        **_either("gender", "race", "ethnicity"),
    },
    """* EXCLUDE (row, birth_datetime), coalesce(
        try(make_date(year_of_birth, month_of_birth, day_of_birth)), try_strptime(birth_datetime[:10], '%Y-%m-%d'),
        try(make_date(year_of_birth, month_of_birth, 1)), try(make_date(nullif(year_of_birth, 0), 1, 1))
    )::TIMESTAMP AS birth_time""",
    NO_PERSON,
    unique="person_id",
)
DEATH = _layout(
    {"person_id": "key", "death_date": "time"},
    {"death_datetime": "time"},
    f"person_id, {_time('death')} AS time",
    NO_PERSON,
    _dated("death"),
)
OBSERVATION_PERIOD = _layout(
    {"person_id": "key", "observation_period_start_date": "time", "observation_period_end_date": "time"},
    {},
    "person_id AS patient_id, observation_period_start_date AS start_time,"
    " observation_period_end_date::DATE + INTERVAL 1 DAY AS end_time",
    NO_PERSON,
    ("no start or end", "observation_period_start_date ISNULL OR observation_period_end_date ISNULL"),
)
VISIT = _layout(
    {
        "person_id": "key",
        "visit_occurrence_id": "key",
        "visit_concept_id": "whole",
        "visit_start_date": "time",
        "visit_end_date": "time",
    },
    {
        "visit_start_datetime": "time",
        "visit_end_datetime": "time",
        "visit_type_concept_id": "whole",
        "visit_source_value": "category",
        "care_site_id": "key",
        **_either("admitted_from", "discharged_to", "discharge_to"),
        "admitting_source_concept_id": "whole",
        "admitting_source_value": "category",
    },
    f"""{_IDS}, {_time("visit_start")} AS admit_time, {_time("visit_end")} AS end_time, visit_concept_id,
    visit_type_concept_id, visit_source_value, care_site_id AS site,
    coalesce(admitted_from_concept_id, admitting_source_concept_id) AS from_concept,
    coalesce(admitted_from_source_value, admitting_source_value) AS from_value,
    coalesce(discharged_to_concept_id, discharge_to_concept_id) AS to_concept,
    coalesce(discharged_to_source_value, discharge_to_source_value) AS to_value""",
    NO_PERSON,
    ("no visit_occurrence_id", "visit_occurrence_id ISNULL"),
    _dated("visit_start"),
    unique="visit_occurrence_id",
)

# Many sites leave a note's class 0, and some put it in the column of its type.
_CLASS = "coalesce(nullif(note_class_concept_id, 0), note_type_concept_id)"
_CATEGORY = category(
    f"{_CLASS} IN {SUMMARY_CONCEPTS}",
    "(SELECT name FROM note_kinds WHERE concept_id = note_class_concept_id)",
    "note_source_value",
    "note_title",
    f"(SELECT name FROM note_kinds WHERE concept_id = {_CLASS})",
)
NOTE = _layout(
    {"person_id": "key", "note_date": "time", "note_text": "text"},
    {
        "note_id": "key",
        "visit_occurrence_id": "key",
        "note_datetime": "time",
        "note_title": "category",
        "note_source_value": "category",
        "note_class_concept_id": "whole",
        "note_type_concept_id": "whole",
    },
    f"row AS note_id, {_IDS}, {_time('note')} AS chart_time, NULL::TIMESTAMP AS store_time,"
    f" {at_midnight(_time('note'))} AS date_only, {_CATEGORY} AS category, note_text AS text",
    NO_PERSON,
    _dated("note"),
    ("no text", "note_text ISNULL"),
    unique="note_id",
    verbatim="note_text",
)


def _facts(name: str, dated: str, more: Columns, time: str = "", at_end: str = "false") -> FileLayout:
    """A table of coded facts, in the columns that all of them share. A value that is only a bound is no number."""
    has_values = "value_as_number" in more
    exact = f"coalesce(operator_concept_id, 0) IN (0, {EQUALS})" if "operator_concept_id" in more else "true"
    number = f"if({exact}, value_as_number, NULL)" if has_values else "NULL::DOUBLE"
    answer = "nullif(value_as_concept_id, 0)" if has_values else "NULL"
    return _layout(
        {"person_id": "key", f"{name}_concept_id": "whole", f"{dated}_date": "time"},
        {"visit_occurrence_id": "key", f"{dated}_datetime": "time", f"{name}_source_value": "category", **more}
        | {f"{name}_source_concept_id": "whole"},
        f"""{_IDS}, {time or _time(dated)} AS time, NULL::TIMESTAMP AS store_time, {at_end} AS at_end,
        '{name}' AS domain, coalesce({name}_concept_id, 0) AS concept,
        coalesce({name}_source_value, '') AS source_value,
        coalesce({name}_source_concept_id, 0) AS source_concept, {number} AS number, {answer}::VARCHAR AS answer""",
        NO_PERSON,
        _dated(dated),
        (
            "no code",
            f"coalesce(nullif({name}_concept_id, 0), {name}_source_concept_id, 0) = 0 AND {name}_source_value ISNULL",
        ),
    )


_VALUES: Columns = {"value_as_number": "number", "value_as_concept_id": "whole"}
_MEASURED = _time("measurement")
_CLOCK_TIME = "coalesce(if(contains(measurement_time, ':'), try_cast(measurement_time AS TIME), NULL), TIME '00:00')"
FACTS = {
    "condition_occurrence": _facts("condition", "condition_start", {}, at_end="true"),
    "procedure_occurrence": _facts("procedure", "procedure", {}, at_end="true"),
    "drug_exposure": _facts("drug", "drug_exposure_start", {}),
    # Billing codes such as "history of" are mapped to these two tables too. They have no value.
    "observation": _facts("observation", "observation", _VALUES, at_end="value_as_number ISNULL"),
    "measurement": _facts(
        "measurement",
        "measurement",
        {**_VALUES, "operator_concept_id": "whole", "measurement_time": "category"},
        time=f"if({at_midnight(_MEASURED)}, ({_MEASURED})::DATE + {_CLOCK_TIME}, {_MEASURED})",
        at_end="value_as_number ISNULL AND coalesce(value_as_concept_id, 0) = 0",
    ),
}
COHORT = _layout(
    {"subject_id": "key", "cohort_definition_id": "whole", "cohort_start_date": "time"},
    {},
    "subject_id AS patient_id, NULL::VARCHAR AS visit_id, cohort_start_date AS time, NULL::TIMESTAMP AS store_time,"
    " 'COHORT//' || cohort_definition_id AS code, NULL::DOUBLE AS number",
    ("no subject, cohort or date", "subject_id ISNULL OR cohort_definition_id ISNULL OR cohort_start_date ISNULL"),
)
CONCEPT = _layout(
    {"concept_id": "whole", "concept_name": "text"},
    {"domain_id": "category", "vocabulary_id": "category", "concept_class_id": "category", "concept_code": "text"},
    "concept_id, concept_name AS name, domain_id, vocabulary_id, concept_class_id, trim(concept_code) AS concept_code",
)
ANCESTOR = _layout(
    {"ancestor_concept_id": "whole", "descendant_concept_id": "whole"},
    {},
    "ancestor_concept_id AS ancestor, descendant_concept_id AS descendant",
)
_RELEASES = ("source_release_date", "cdm_release_date")
CDM_SOURCE = _layout(
    {"cdm_source_name": "text"},
    dict.fromkeys(_RELEASES, "category"),
    f"coalesce({', '.join(f'try_cast({name} AS DATE)' for name in _RELEASES)})::TIMESTAMP AS exported",
)

LAYOUTS = {
    "person": PERSON,
    "death": DEATH,
    "observation_period": OBSERVATION_PERIOD,
    "visit_occurrence": VISIT,
    "note": NOTE,
    **FACTS,
    "cohort": COHORT,
    "concept": CONCEPT,
    "concept_ancestor": ANCESTOR,
    "cdm_source": CDM_SOURCE,
}
