"""The groups that a visit falls in, as SQL over its columns."""

from bench.core.records import AGE_BANDS

*_BANDS, (_OLDEST, _) = AGE_BANDS.items()
_YOUNGER = " ".join(f"WHEN age < {limit} THEN '{band}'" for band, limit in _BANDS)
GROUPS = {
    "age": f"CASE {_YOUNGER} WHEN age NOTNULL THEN '{_OLDEST}' END",
    "sex": "sex",
    "race": """CASE
        WHEN race ILIKE 'asian%' THEN 'Asian'
        WHEN race ILIKE 'black%' THEN 'Black'
        WHEN race ILIKE 'hispanic%' OR race ILIKE 'south american%' THEN 'Hispanic or Latino'
        WHEN race ILIKE 'white%' THEN 'White'
        WHEN NOT regexp_matches(race, 'unknown|unable to obtain|declined', 'i') THEN 'other' END""",
    "unit": "first_unit",
    "source": """CASE
        WHEN admission_source ILIKE 'clinic referral%' THEN 'clinic'
        WHEN admission_source ILIKE 'phys%referral%' THEN 'physician'
        WHEN admission_source ILIKE 'transfer from hosp%' THEN 'transfer' ELSE 'other' END""",
    "type": "admission_type",
    "severity": "CASE WHEN oasis < 25 THEN 'low' WHEN oasis < 35 THEN 'middle' WHEN oasis >= 35 THEN 'high' END",
    "insurance": "insurance",
}
"""Together they define the bucket of similar admissions for a negative. A small bucket drops them from the end."""
SUBGROUPS = ("sex", "age", "race", "insurance")
"""The groups that a leaderboard scores separately."""


def group(name: str) -> str:
    return f"coalesce({GROUPS[name]}, 'unknown')"
