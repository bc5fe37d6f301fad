"""How notes name the three built-in outcomes: the phrases of CANTRIP's Table 1, and plain synonyms.

Each has two seed concepts, one of UMLS and one of MeSH. "ARF" is left out, as it is also acute respiratory failure.
"""

from itertools import product

from .definition import OutcomeTerms


def _pairs(firsts: str, seconds: str) -> tuple[str, ...]:
    return tuple(map(" ".join, product(firsts.split(), seconds.split())))


KIDNEY_INJURY = OutcomeTerms(
    phrases=(
        *_pairs("kidney renal", "failure injury"),
        *("aki", "acute renal insufficiency", "acute kidney insufficiency", "acute tubular necrosis"),
    ),
    seeds=("C0022660", "D058186"),
    chronic=("chronic", "chr", "end stage", "endstage"),
)
PRESSURE_INJURY = OutcomeTerms(
    phrases=(
        *_pairs("bed pressure decub decubitus decubital decubiti decubitis decubitous", "sore ulcer"),
        *_pairs("sacral coccyx coccygeal heel", "decub decubitus decubiti"),
        *("bedsore", "pressure injury", "pressure ulceration", "decubitus ulceration"),
    ),
    seeds=("C0011127", "D003668"),
)
ANEMIA = OutcomeTerms(phrases=("anemia", "anaemia", "anemic", "anaemic", "HAA"), seeds=("C0002871", "D000740"))

BUILT_IN = (KIDNEY_INJURY, PRESSURE_INJURY, ANEMIA)
"""These are looked for together, in one pass over the notes."""
