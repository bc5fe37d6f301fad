"""The other ways to write a terminology's terms: in the plural, and in British or American spelling."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.errors import UserError

from .arrays import Ints, bools, strings
from .rules import Rules

SHORTEST_WORD = 3
"""A shorter last word gets no plural: HA is not "has"."""


def _pairs(rules: Rules, name: str) -> list[tuple[str, str]]:
    """The rule's entries, such as `y > ies`, as what is replaced and what replaces it."""
    pairs = [tuple(side.strip().lower() for side in entry.split(">")) for entry in rules.listed(name)]
    if not all(
        len(pair) == 2 and pair[1].strip("-").isalpha() and f"a{pair[0].strip('-')}".isalpha() for pair in pairs
    ):
        raise UserError(f"The rule '{name}' has an entry that is not two spellings.", 'Write each as "tumor > tumour".')
    return [(old, new) for old, new in pairs]


def _matching(terms: pa.Array, pattern: str) -> Ints:
    return np.flatnonzero(bools(pc.match_substring_regex(terms, pattern)))


def _respelt(terms: pa.Array, pairs: list[tuple[str, str]]) -> tuple[Ints, pa.Array]:
    """The terms with every pair applied. A spelling is a whole word, except on a side where it has a hyphen."""

    def pattern(spelling: str) -> str:
        before, after = (r"\b" * (side != "-") for side in (spelling[0], spelling[-1]))
        return before + spelling.strip("-") + after

    origin = _matching(terms, "|".join(pattern(old) for old, _ in pairs)) if pairs else np.zeros(0, np.int64)
    respelt = terms.take(origin)
    for old, new in pairs:
        respelt = pc.replace_substring_regex(respelt, pattern(old), new.strip("-"))
    return origin, respelt


def _plurals(terms: pa.Array, rules: Rules) -> tuple[Ints, pa.Array]:
    """The longest listed ending of a term gives its plurals."""
    endings: dict[str, list[str]] = {}
    for old, new in _pairs(rules, "terms.plurals"):
        endings.setdefault(old.strip("-"), []).append(new.strip("-"))
    tails = pc.utf8_slice_codeunits(terms, -max(SHORTEST_WORD, *map(len, endings), 0)).dictionary_encode()
    ending_of = [
        max(filter(tail.endswith, endings), key=len, default=None)
        if tail[-SHORTEST_WORD:].isalpha() and len(tail) >= SHORTEST_WORD
        else None
        for tail in tails.dictionary.to_pylist()
    ]
    origins, plurals = [np.zeros(0, np.int64)], [strings([])]
    for old, news in endings.items():
        origin = np.flatnonzero(np.array([each == old for each in ending_of], bool)[tails.indices.to_numpy()])
        stems = pc.utf8_slice_codeunits(terms.take(origin), 0, -len(old) or None)
        for new in set(news) - {old}:
            origins.append(origin)
            plurals.append(pc.binary_join_element_wise(stems, *strings([new, ""])))
    return np.concatenate(origins), pa.concat_arrays(plurals)


def variants(terms: pa.Array, rules: Rules) -> tuple[Ints, pa.Array]:
    """Further spellings of the terms, in lower case, each with the place of the term that it comes from."""
    terms, pairs = pc.utf8_lower(terms), _pairs(rules, "terms.spellings")
    british, american = _respelt(terms, pairs), _respelt(terms, [(new, old) for old, new in pairs])
    origin = np.concatenate((np.arange(len(terms)), british[0], american[0]))
    spelt = pa.concat_arrays([terms, british[1], american[1]])
    singular, plurals = _plurals(spelt, rules)
    origin, spelt = np.append(origin[len(terms) :], origin[singular]), pa.concat_arrays([spelt[len(terms) :], plurals])
    ordinary = strings(
        [*rules.listed("words.stop"), *rules.listed("words.everyday"), *rules.listed("terms.no_plurals")]
    )
    kept = ~bools(pc.is_in(spelt, ordinary))
    return origin[kept], spelt.filter(kept)
