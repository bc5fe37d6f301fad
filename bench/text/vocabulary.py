"""The vocabulary that needs no licence: the notes' own content words, and the pairs of them that stand side by side."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .arrays import Bools, Ints, Spans, bools
from .cues import Cues

_CONTENT_WORD = r"^\pL\pL[\pL\pN]*$|^\pL\d[\pL\pN]*$"
"""Two letters or more, or a name such as O2 or B12; no number, date, dose or identifier."""
LONGEST_WORD, LONGEST_NAME = 40, 5
"""These are not in the pattern, where counting Unicode letters takes a tenth of the pipeline's time."""


def content_words(cues: Cues) -> Spans:
    tokens = cues.tokens
    content = bools(pc.match_substring_regex(tokens.folded, _CONTENT_WORD)) & ~cues.spellings("stop")
    longest = np.where(bools(pc.match_substring_regex(tokens.folded, r"^.\d")), LONGEST_NAME, LONGEST_WORD)
    content &= pc.utf8_length(tokens.folded).to_numpy() <= longest
    start = np.flatnonzero(content[tokens.spelling])
    return Spans(start, start + 1, tokens.spelling[start])


def with_pairs(cues: Cues, words: Spans, starts: Bools) -> tuple[Ints, Ints, Ints, pa.Array]:
    """Each word, followed by the pair that it begins: the first and last word of each, its concept, and their names."""
    begins = np.zeros(len(words.start), bool)
    begins[:-1] = (words.end[:-1] == words.start[1:]) & ~starts[words.start[1:]]
    first = np.repeat(np.arange(len(begins)), 1 + begins)
    pair = np.diff(first, prepend=-1) == 0
    last = first + pair

    folded = cues.tokens.folded.dictionary_encode()
    size, word = len(folded.dictionary), folded.indices.to_numpy().astype(np.int64)[words.entry]
    encoded = pa.array(word[first] * (size + 1) + np.where(pair, word[last], size)).dictionary_encode()
    left, right = np.divmod(encoded.dictionary.to_numpy(), size + 1)
    parts = folded.dictionary.take(left), folded.dictionary.take(pa.array(right, mask=right == size))
    names = pc.binary_join_element_wise(*parts, pa.scalar(" ", pa.large_string()), null_handling="skip")
    return first, last, encoded.indices.to_numpy().astype(np.int64), names
