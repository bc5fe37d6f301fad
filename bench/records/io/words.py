"""Cleans cells of text before they are compared."""

import pyarrow as pa
import pyarrow.compute as pc

MISSING = ("na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n")
"""What R, pandas, Excel and databases write in an empty cell."""


def trimmed(texts: pa.Array) -> pa.Array:
    """Without spaces around it, with accents composed one way, and null if empty."""
    texts = pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFC"))
    return pc.if_else(pc.equal(texts, ""), None, texts)


def plain(texts: pa.Array) -> pa.Array:
    """Trimmed and in lower case, with wide characters narrowed, and null where a program wrote a word for nothing."""
    texts = pc.utf8_lower(trimmed(pc.utf8_normalize(texts, "NFKC")))
    return pc.if_else(pc.is_in(texts, pa.array(MISSING)), None, texts)


def matches(texts: pa.Array, pattern: str) -> pa.Array:
    """Whether the whole of each text matches a regular expression. It is null where the text is."""
    return pc.match_substring_regex(texts, f"^(?:{pattern})$")
