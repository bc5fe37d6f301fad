"""Notes as plain words, for models that read text rather than concepts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .arrays import Bools, Texts, bools, strings
from .batches import cut
from .characters import DEIDENTIFIED
from .cues import Cues
from .rules import load_rules
from .tokens import END, TokenisedNotes, tokenise


def _lists(tokens: TokenisedNotes, chosen: Bools, spellings: pa.Array) -> pa.ListArray:
    at = np.flatnonzero(chosen)
    words = pa.DictionaryArray.from_arrays(tokens.spelling[at], spellings, safe=False)
    return pa.ListArray.from_arrays(pa.array(np.searchsorted(at, tokens.first), pa.int32()), words)


def split_words(texts: Texts, marks: bool = False) -> pa.ListArray:
    """The words and numbers of each text, in lower case and without accents or de-identification marks.

    They are encoded with a dictionary, which may have repeats and entries that no word uses. With `marks`, each
    punctuation mark counts as a word.
    """
    tokens = tokenise(texts)
    return _lists(tokens, tokens.mark != END if marks else tokens.word, tokens.folded)


def clean(texts: Texts) -> pa.Array:
    """Each text without de-identification marks, and with one space for each run of white space."""
    unmarked = pc.replace_substring_regex(strings(texts), f"{DEIDENTIFIED}|__+", " ")
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(unmarked))
    return pc.binary_join(words, pa.scalar(" ", pa.large_string()))


def letters_only(texts: Texts) -> pa.Array:
    """Each text as its lower-case words, without stop words or anything but letters."""
    rules, parts = load_rules(), []
    for _, some in cut(strings(texts)):
        tokens = tokenise(some)
        letters = pc.replace_substring_regex(tokens.folded, r"\PL+", "")
        chosen = bools(pc.not_equal(letters, "")) & ~Cues(tokens, rules).spellings("stop")
        words = _lists(tokens, chosen[tokens.spelling], letters).cast(pa.list_(pa.string()))
        parts.append(strings(pc.binary_join(words, " ")))
    return pa.concat_arrays(parts)
