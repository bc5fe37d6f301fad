"""A quick search for the notes that could hold a phrase, so that only those are read."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby

import pyarrow as pa

from bench.text import split_words
from bench.text.arrays import strings
from bench.text.rules import load_rules
from bench.text.variants import variants

from .misspellings import misspellings

LONGEST_PATTERN = 6_000
"""RE2 has too little memory for the automaton of a much longer pattern, and then searches 30 times more slowly."""
MOST_PATTERNS = 20
"""Past this, the search would be slower than reading every note."""
_BETWEEN = r"(?:'+s)?(?:[^a-z0-9]|\[\*\*[^\[\]]*\*\*\])+"
_SHORT_WORD = 4
"""A last word of so few letters, as in PI or "stage I", must end where the note's word does, as a misspelt one must."""

Phrase = tuple[str, ...]


def _word(word: str, misspelt: Collection[str]) -> str:
    """For a word that may be misspelt: its first letter, and about as many more of its slips' letters as it has."""
    if word not in misspelt:
        return "'*".join(map(re.escape, word))
    letters = "".join(sorted({letter for slip in misspellings(word) for letter in slip} | {"s"}))
    return f"{word[0]}[{letters}']{{{len(word) - 2},{len(word) + 4}}}"


def _any_of(phrases: Sequence[Phrase], misspelt: Collection[str]) -> str:
    """The pattern for sorted phrases, in which those with the same first word share it."""
    branches = []
    for word, same in groupby(phrases, lambda phrase: phrase[0]):
        rests = [phrase[1:] for phrase in same]
        ending = "(?:$|[^a-z0-9])" if len(word) <= _SHORT_WORD or word in misspelt else ""
        branches.append(_word(word, misspelt) + (_BETWEEN + _any_of(rests, misspelt) if rests[0] else ending))
    return f"(?:{'|'.join(branches)})"


def _patterns(phrases: Sequence[Phrase], misspelt: Collection[str]) -> list[str]:
    """Short patterns that match the sorted phrases between them."""
    pattern, half = _any_of(phrases, misspelt), len(phrases) // 2
    if len(pattern) <= LONGEST_PATTERN or not half:
        return [pattern]
    return _patterns(phrases[:half], misspelt) + _patterns(phrases[half:], misspelt)


def _is_needless(phrase: Phrase, others: Collection[Phrase], misspelt: Collection[str]) -> bool:
    """Another phrase lies within it, or is the same but for the end of a long last word."""
    parts = {phrase[start:end] for end in range(len(phrase) + 1) for start in range(end)}
    if phrase[-1] not in misspelt:
        stems = {phrase[-1][:length] for length in range(_SHORT_WORD + 1, len(phrase[-1]))}
        parts |= {(*phrase[:-1], stem) for stem in stems if stem not in misspelt}
    return any(part in others for part in parts - {phrase})


def _with_variants(phrases: Sequence[str]) -> set[Phrase]:
    given = strings(phrases)
    spelt = split_words(pa.concat_arrays([given, variants(given, load_rules())[1]])).to_pylist()
    return {tuple(words) for words in spelt if words}


def search_condition(phrases: Sequence[str], misspelt: Collection[str]) -> str:
    """An SQL condition on `text` that every note with one of the phrases, or of their variants, meets.

    A note in ASCII must have the phrase's words in order, with only punctuation, white space and de-identification
    marks between them. Any other note passes, as its accents and ligatures are folded only when it is read.
    """
    forms = _with_variants(phrases)
    if not forms:
        return "false"
    # The pattern for a misspelt word fits many others, so the slips of a word that stands alone are listed instead.
    alone = set(misspelt) & set(phrases)
    slips = _with_variants([slip for word in alone for slip in misspellings(word)])
    misspelt = set(misspelt) - alone
    patterns = _patterns(sorted(form for form in forms if not _is_needless(form, forms, misspelt)), misspelt)
    if slips:
        patterns.append("|".join(sorted(slip[0] for slip in slips if not _is_needless(slip, slips, ()))))
    if len(patterns) > MOST_PATTERNS:
        return "true"
    quoted = (f"(?:^|[^a-z0-9])(?:{pattern})".replace("'", "''") for pattern in patterns)
    return " OR ".join(["strlen(text) != length(text)", *(f"regexp_matches(text, '{each}', 'i')" for each in quoted)])
