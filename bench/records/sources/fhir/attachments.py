"""The text of an attachment. A URL is never fetched, and markup is left for the cleaning that all sources get."""

import codecs
import re
from collections.abc import Sequence
from functools import lru_cache

import msgspec

from bench.records.sources.fhir.resources import Attachment

PREFERRED = ("text/plain", "text/markdown", "text/html", "application/xhtml+xml", "text/rtf", "application/rtf", "")
"""The content types that are read, the best first. Several attachments are forms of one document."""
NO_ATTACHMENT, ONLY_URL = "no text", "the text is only at a URL, which is never fetched"
NOT_TEXT, UNDECODABLE = "the attachment is not text, HTML or RTF", "the attachment's base64 or charset is wrong"
_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_ALL_MARKS = tuple(_MARKS)
_URL_SAFE = str.maketrans("-_", "+/", " \t\r\n=")


@lru_cache(256)
def _parsed(content_type: str | None) -> tuple[int | None, str | None]:
    """The type's place in `PREFERRED`, and its charset."""
    kind, _, parameters = (content_type or "").lower().partition(";")
    charset = re.search(r"""charset\s*=\s*["']?([\w.:-]+)""", parameters)
    return PREFERRED.index(kind.strip()) if kind.strip() in PREFERRED else None, charset[1] if charset else None


def _unpacked(data: str) -> bytes:
    try:
        return msgspec.convert(data, bytes)
    except msgspec.ValidationError:  # it may be wrapped in lines, unpadded, or in the alphabet for URLs
        data = data.translate(_URL_SAFE)
        return msgspec.convert(data + "=" * (-len(data) % 4), bytes)


def _as_utf8(content: bytes, charset: str | None) -> bytes:
    """Text with no charset is UTF-8 or, if it cannot be, from Windows."""
    if content.startswith(_ALL_MARKS):
        charset = next(name for mark, name in _MARKS.items() if content.startswith(mark))
    elif charset in (None, "utf-8") and content.isascii():
        return content
    try:
        return content.decode(charset or "utf-8").encode()
    except UnicodeDecodeError:
        if charset:
            raise
        return content.decode("cp1252").encode()


def text_of(content_type: str | None, data: str | None) -> bytes | str:
    """The text in UTF-8 or, as a `str`, the cause why there is none."""
    rank, charset = _parsed(content_type)
    if rank is None:
        return NOT_TEXT
    try:
        content = _unpacked(data or "")
        text = None if content.startswith(b"%PDF") else _as_utf8(content, charset).rstrip(b"\0")
    except (msgspec.ValidationError, UnicodeError, LookupError):
        return UNDECODABLE
    if text is None or b"\0" in text:
        return NOT_TEXT
    return NO_ATTACHMENT if not text or text.isspace() else text


def _rank(attachment: Attachment) -> int:
    rank = _parsed(attachment.content_type)[0]
    return len(PREFERRED) if rank is None else rank


def best_text(attachments: Sequence[Attachment]) -> tuple[bytes | str, str | None]:
    """What `text_of` gives for the best attachment that can be read. If none can, also the URL of the best that has
    one, as it may name a Binary of the same export."""
    cause, url = None, None
    for attachment in sorted(attachments, key=_rank) if len(attachments) > 1 else attachments:
        if attachment.data:
            if isinstance(text := text_of(attachment.content_type, attachment.data), bytes):
                return text, None
            cause = cause or text
        elif attachment.url:
            cause, url = cause or ONLY_URL, url or attachment.url
    return cause or NO_ATTACHMENT, url
