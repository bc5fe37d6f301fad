"""RTF as plain text, through striprtf."""

import re

from striprtf.striprtf import rtf_to_text

from .pieces import Piece

OPENING = r"\{\\rtf"

_HEX = r"(?:\\'[0-9a-fA-F]{2})+"
_CONTROL_OR_TEXT = re.compile(
    rf"(?P<text>\\u-?\d+ ?(?:{_HEX}|[^\\{{}}\r\n])?|{_HEX}|[^\\{{}}\r\n]+)|\\[a-zA-Z]{{1,32}}(?:-?\d{{1,10}})? ?|\\.",
    re.DOTALL,
)
# Unicode reserves these three for a program's internal use, so no note holds them.
_OPEN, _BODY, _CLOSE = "\ufdd0", "\ufdd1", "\ufdd2"
_TAGGED = re.compile(f"{_OPEN}(\\d+){_BODY}([^{_OPEN}{_CLOSE}]*){_CLOSE}")
_PICTURE = re.compile(r"(?<=\\pict)[^{}]*")


def pieces(note: str) -> list[Piece]:
    """striprtf gives no offsets. So each run of text goes in between tags, and those that come out say where it was.

    Plain text before the first document or after the last is kept, and so is a note that striprtf cannot read.
    """
    first = note.index("{\\rtf")
    last = note.rindex("}") + 1 if 0 < note.count("{") <= note.count("}") else len(note)
    spans: list[tuple[int, int]] = []

    def tag(found: re.Match[str]) -> str:
        if found["text"] is None:
            return found[0]
        spans.append((first + found.start(), first + found.end()))
        return f"{_OPEN}{len(spans) - 1}{_BODY}{found[0]}{_CLOSE}"

    # An image is most of a note's bytes. RTF ignores line ends, so they blank it and keep every offset.
    body = _PICTURE.sub(lambda picture: "\n" * len(picture[0]), note[first:last])
    try:
        # One more group around it all, as striprtf stops at the end of the first document.
        text = rtf_to_text("{" + _CONTROL_OR_TEXT.sub(tag, body) + "}", errors="replace")
    except (ValueError, TypeError, LookupError, OverflowError):
        return [Piece(note, 0, len(note))]
    *parts, rest = _TAGGED.split(text)
    found, done = [Piece(note[:first], 0, first)], first
    for between, number, run in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        start, end = spans[int(number)]
        found += [Piece(between, done, start), Piece(_whole_characters(run), start, end)]
        done = end
    return [*found, Piece(rest, done, last), Piece(note[last:], last, len(note))]


def _whole_characters(text: str) -> str:
    """RTF writes a character such as an emoji as two halves, which UTF-8 cannot hold. Each becomes U+FFFD."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)
