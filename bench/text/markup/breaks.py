"""Line breaks that an export has escaped, or has turned into runs of spaces."""

import re
from collections import Counter

from .pieces import Piece, substituted

ESCAPE = r"\\(?:n|\.br\\|X0[AD])"
EXCEL_ESCAPE = r"_x000[AD]_"
LOST_BREAKS = r"^\s*[^\r\n]*(?:[^\s.!?:;,]  [\p{Lu}#*\x{2022}-]|\S   +\p{Lu}|\S    +\S)[^\r\n]*\s*$"
"""A note of one line, with a run of spaces that typing does not explain, as it does two after a full stop."""

_ESCAPES = re.compile(
    r"(?:\\{1,2}r)?\\{1,2}n|\\{1,2}[rt]|\\\.br\\|\\X0D0A\\|(?:\\X0D\\)?\\X0A\\|\\X0D\\|_x000D_(?:\n|_x000A_)?|_x000A_"
)
_UNMISTAKABLE = re.compile(r"\\[rn]\\{1,2}n|\\\.br\\|\\X0[AD]|_x000[AD]_")
_PATH = re.compile(r"\b[C-H]:\\[a-z]")
_SPACES = re.compile(
    r"(?<![\s|\]\u2022-\u27bf])(?<!\([ xX]\)) {2,}+(?![|\u2600-\u27bf\u25a0-\u25ff]|[\[(][ xX_]?[\])])"
)
"""Spaces beside a check box or a table's bar line them up, and are left alone."""


def unescaped(note: str) -> list[Piece]:
    r"""As JSON, HL7 and Excel escape them. `\n` alone is text in a Windows path, or in a note with real line breaks."""
    if not _UNMISTAKABLE.search(note) and ("\n" in note.strip() or _PATH.search(note)):
        return [Piece(note, 0, len(note))]
    return list(substituted(note, _ESCAPES, lambda escape: "\t" if escape.endswith("t") else "\n"))


def from_spaces(note: str) -> list[Piece]:
    """One line break is the note's shortest run that is not rare. A run twice as long holds an empty line."""
    runs = Counter(map(len, _SPACES.findall(note)))
    width = min((length for length, count in runs.items() if 5 * count >= max(runs.values())), default=2)
    return list(substituted(note, _SPACES, lambda run: "\n\n" if len(run) >= 2 * width else "\n"))
