"""Notes as they were exported, turned into the plain text that was written. A plain note comes through untouched."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.utils.columns import with_column

from ..arrays import Texts, bools, strings
from ..rules import Rules
from . import breaks, html, rtf
from .pieces import Conversion, Piece

_FORMATS: dict[str, tuple[tuple[str, ...], Callable[[str], list[Piece]]]] = {
    "rtf": ((rtf.OPENING,), rtf.pieces),
    "escapes": ((breaks.ESCAPE, breaks.EXCEL_ESCAPE), breaks.unescaped),
    "html": ((html.TAG, html.ENTITY), html.pieces),
    "spaces": ((breaks.LOST_BREAKS,), breaks.from_spaces),
}
"""In the order in which they are undone: the patterns that tell each format, and its converter."""


@dataclass(frozen=True)
class PlainTexts:
    texts: pa.Array
    conversions: dict[int, list[Conversion]]
    """For each row that had markup, what was undone, in order."""

    def in_original(self, table: pa.Table, starts: Sequence[str], ends: Sequence[str]) -> pa.Table:
        """A table of spans, sorted by `row`, with these columns moved from the plain texts to the original ones."""
        rows = table["row"].to_numpy()
        for name in (*starts, *ends) if self.conversions else ():
            positions = table[name].to_numpy().copy()
            for row, conversions in self.conversions.items():
                here = slice(*np.searchsorted(rows, [row, row + 1]))
                for conversion in reversed(conversions):
                    positions[here] = (conversion.starts if name in starts else conversion.ends)(positions[here])
            table = with_column(table, name, pa.array(positions))
        return table


def plain_texts(texts: Texts, rules: Rules) -> PlainTexts:
    """Undo the formats that the rule `markup.formats` lists."""
    texts, conversions = strings(texts), dict[int, list[Conversion]]()
    for name, (patterns, convert) in _FORMATS.items():
        if name not in rules.listed("markup.formats"):
            continue
        found = np.logical_or.reduce([bools(pc.match_substring_regex(texts, pattern)) for pattern in patterns])
        if found.any():
            converted = [Conversion.of(convert(text)) for text in texts.filter(found).to_pylist()]
            for row, conversion in zip(np.flatnonzero(found).tolist(), converted, strict=True):
                conversions.setdefault(row, []).append(conversion)
            texts = pc.replace_with_mask(texts, pa.array(found), strings([each.text for each in converted]))
    return PlainTexts(texts, conversions)
