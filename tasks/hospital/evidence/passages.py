"""The words around a mention, in lower case with single spaces, and the helpers that write patterns for them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from bench.text.characters import DEIDENTIFIED
from bench.text.mentions import FoundMentions

REACH = 250
"""The most characters that are read on either side of a mention."""
_PLAIN = str.maketrans({"«": '"', "»": '"', "¶": " ", "\u2019": "'", "\u2013": "-", "\u2014": "-"})
_HIDDEN = re.compile(rf"\[\*\*([\d/-]+)\*\*\]|{DEIDENTIFIED}|__+")
_SPACES = re.compile(r"\s{2,}|[^\S ]")


@dataclass(frozen=True)
class Passage:
    mention: dict[str, Any]
    """Its row of `find_mentions`."""
    earlier: str
    """The sentence before its own."""
    before: str
    """Its own sentence up to the mention."""
    term: str
    after: str
    """The rest of its own sentence."""
    later: list[str]
    excerpt: str
    """As written: its sentence, with the one before and the one after."""
    before_colon: bool

    @cached_property
    def marked(self) -> str:
        """As in `skin: ¶ sacral «pressure ulcer», stage 2. ¶ dressed.`"""
        return " ¶ ".join([self.earlier, f"{self.before}«{self.term}»{self.after}", *self.later])


@cache
def words(listed: str) -> str:
    """The pattern for any of these whole words. A `*` is any letters, and `_` a space."""
    return r"(?<!\w)(?:" + "|".join(listed.split()).replace("*", r"\w*").replace("_", " ") + r")(?!\w)"


def near(pattern: str, characters: int) -> str:
    """The pattern for a marked passage with these words within so many characters of the mention, in its sentence."""
    return rf"(?:{pattern}[^¶;]{{0,{characters}}}«|»[^¶;]{{0,{characters}}}{pattern})"


_compiled = cache(re.compile)


def has(pattern: str, text: str) -> bool:
    return _compiled(pattern).search(text) is not None


def since_last(pattern: str, text: str) -> str:
    """What follows the last match, or else the whole text."""
    return str(_compiled(pattern).split(text)[-1])


def until_first(pattern: str, text: str) -> str:
    """What precedes the first match, or else the whole text."""
    return str(_compiled(pattern).split(text, maxsplit=1)[0])


def _plain(text: str) -> str:
    """In lower case, with single spaces and without de-identification marks. A date within such a mark is kept."""
    text = (text if text.isascii() else text.translate(_PLAIN)).lower()
    return _SPACES.sub(" ", _HIDDEN.sub(lambda hidden: hidden[1] or " ", text))


def passages(texts: pa.Array, found: FoundMentions, mentions: pa.Table) -> Iterator[Passage]:
    """The passage of each of these mentions, which are rows of `found.table()`."""
    rows, starts = found.sentences()
    bounds, row = np.searchsorted(rows, np.arange(len(texts) + 1)), -1
    for mention in mentions.to_pylist():
        if mention["row"] != row:
            row = mention["row"]
            text, cuts = texts[row].as_py(), starts[bounds[row] : bounds[row + 1]]
        start, end = mention["start"], mention["end"]
        first, last = max(0, start - REACH), min(len(text), end + REACH)
        low, own, following, high = np.searchsorted(cuts, [first + 1, start + 1, end, last]).tolist()
        left, right = [first, first, *cuts[low:own].tolist()][-2:], [end, *cuts[following:high].tolist(), last]
        earlier, before, term, after, *later = (_plain(text[a:b]) for a, b in pairwise([*left, start, *right]))
        yield Passage(
            mention,
            earlier.strip(),
            before,
            term,
            after.rstrip(),
            [sentence.strip() for sentence in later],
            text[left[0] : right[:3][-1]].strip(),
            text[end:last].lstrip(" \t").startswith(":"),
        )
