"""Finds outcomes' phrases in notes. A quick search picks the notes that could hold one, and only those are read."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.text import Terminology, clean, find_mentions, split_words
from bench.text.batches import NoteBatch

from .definition import OutcomeTerms

CONTEXT = 120
"""Characters that are read on either side of a phrase."""
LONGEST_ABBREVIATION = 4
LONGEST_PATTERN = 50_000
"""Past this, the search would be slower than reading every note."""
_BETWEEN = r"(?:'+s)?(?:[^a-z0-9]|\[\*\*[^\[\]]*\*\*\])*"
_ACUTE = r"\bacute([\s/,-]+(on|upon|and|or|vs))*([\s/,-]+chronic)?[\s-]*$"


def _plural(phrase: str) -> str:
    if re.search(r"[^aeiou]y$", phrase):
        return phrase[:-1] + "ies"
    return phrase + ("es" if re.search(r"(s|x|ch|sh)$", phrase) else "s")


def _forms(terms: OutcomeTerms) -> list[str]:
    """The phrases and their plurals. An abbreviation gets none: HA is not "has"."""
    long = [phrase.lower() for phrase in terms.phrases if len(phrase) > LONGEST_ABBREVIATION or not phrase.isupper()]
    return [*terms.phrases, *map(_plural, long)]


def terminology_of(outcomes: Sequence[OutcomeTerms]) -> Terminology:
    """A concept for each outcome, named by its position."""
    return Terminology.from_terms({str(position): _forms(terms) for position, terms in enumerate(outcomes)})


def could_hold(outcomes: Sequence[OutcomeTerms]) -> str:
    """An SQL condition on `text` that every note with one of the phrases meets.

    A note in ASCII must have the phrase's words in order, with only punctuation, white space and de-identification
    marks between them. Any other note passes, as its accents and ligatures are folded only when it is read.
    """
    phrases = split_words([form for terms in outcomes for form in _forms(terms)]).to_pylist()
    pattern = "|".join(sorted({_BETWEEN.join("'*".join(map(re.escape, word)) for word in words) for words in phrases}))
    if not 0 < len(pattern) <= LONGEST_PATTERN:
        return "true" if pattern else "false"
    quoted = f"(?:^|[^a-z0-9])(?:{pattern})".replace("'", "''")
    return f"strlen(text) != length(text) OR regexp_matches(text, '{quoted}', 'i')"


def _is_chronic(terms: OutcomeTerms, before: pa.Array, after: pa.Array) -> pa.Array:
    """As in "chronic renal failure" and "renal failure, end stage", but not "acute on chronic renal failure"."""
    words = "|".join(word.replace(" ", r"[\s-]") for word in terms.chronic)

    def has(texts: pa.Array, pattern: str) -> pa.Array:
        return pc.match_substring_regex(texts, pattern, ignore_case=True)

    leading = has(before, rf"\b({words})\.?( stage \w+)?[\s-]*$")
    trailing = has(after, rf"^\s*[,(-]\s*({words})\s*($|[^\w\s])")
    return pc.and_not(pc.or_(leading, trailing), has(before, _ACUTE))


def find_phrases(outcomes: Sequence[OutcomeTerms], terminology: Terminology, notes: NoteBatch) -> pa.Table:
    """A row for each phrase in these notes, with the columns of `find_mentions`, and `colon` and `chronic`."""
    found = find_mentions(notes.texts, terminology)
    texts = notes.texts.to_pylist()
    spans = list(zip(*(found[name].to_pylist() for name in ("row", "start", "end")), strict=True))
    before = clean(pa.array([texts[row][max(0, start - CONTEXT) : start] for row, start, _ in spans], pa.string()))
    after = pa.array([texts[row][end : end + CONTEXT] for row, _, end in spans], pa.string())
    outcome = found["concept"].cast(pa.int32()).to_numpy()
    chronic = np.zeros(len(found), bool)
    for position, each in enumerate(outcomes):
        if each.chronic:
            chronic |= (outcome == position) & _is_chronic(each, before, clean(after)).to_numpy(zero_copy_only=False)
    flags = ("section", "negated", "uncertain", "historical", "hypothetical", "other_person", "kept")
    return pa.table(
        {
            "note_id": notes.note_ids.take(found["row"]),
            "outcome": outcome,
            **{name: found[name] for name in flags},
            "colon": pc.match_substring_regex(after, r"^[ \t]*:"),
            "chronic": chronic,
        }
    )
