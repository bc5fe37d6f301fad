"""The slips that people make in typing a word."""

VOWELS = "aeiou"
_ALIKE = {"c": "sk", "s": "cz", "m": "n", "n": "m", "y": "i", "i": "y", "j": "g", "b": "p", "t": "d"}
_REAL_WORDS = {"real", "anomia", "anomic", "aemia", "aemic", "tabular", "sure", "sire", "sere"}


def misspellings(word: str) -> set[str]:
    """One letter after the first is dropped, doubled, swapped or replaced by a like one, or a vowel is added."""
    found = set()
    for at in range(1, len(word)):
        before, letter, after = word[:at], word[at], word[at + 1 :]
        others = _ALIKE.get(letter, "") + (VOWELS if letter in VOWELS else "")
        found |= {before + new + after for new in ("", letter * 2, *others, *(vowel + letter for vowel in VOWELS))}
        found.add(before + after[:1] + letter + after[1:])
        if letter == after[:1]:  # half of a double letter becomes a vowel, as in "preasure"
            found |= {before + vowel + after for vowel in VOWELS}
    return found - _REAL_WORDS - {word}
