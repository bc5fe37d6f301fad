"""HTML as plain text, laid out in lines as a browser would, through the standard library's parser."""

import re
from collections.abc import Mapping
from html import unescape
from html.parser import HTMLParser
from itertools import pairwise
from typing import NamedTuple

from .pieces import Piece, substituted

_PARAGRAPHS = {"p", "paragraph", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "blockquote", "pre", "section"}
_LINES = {"div", "li", "item", "ul", "ol", "dl", "dt", "dd", "table", "tr", "caption", "title", "header", "footer"}
_CELLS = {"td", "th"}
_UNSEEN = {"head", "script", "style", "xml"}
_INLINE = {"html", "body", "meta", "link", "span", "font", "b", "i", "u", "em", "strong", "sub", "sup", "a", "img"}
_OTHERS = {"br", "input", "label", "tbody", "thead", "tfoot", "col", "colgroup", "center", "small", "content"}
_KNOWN = _PARAGRAPHS | _LINES | _CELLS | _UNSEEN | _INLINE | _OTHERS
_WITHOUT_VALUE = {"checked", "selected", "disabled", "readonly", "hidden", "nowrap", "noshade", "compact"}
_NAMES = "|".join(sorted(_KNOWN))

TAG = rf"(?i)<(?:/(?:{_NAMES})\s*>|(?:br|p|div|li|hr)\s*/?>|(?:{_NAMES})\s+[a-z:-]+\s*=[^<>]*>)"
"""What only HTML has. Neither `BP <90, HR >120` nor `<a week, >a day` nor `<NAME>` is a tag."""
ENTITY = r"&(?:nbsp|amp|lt|gt|quot|apos|[lr][sd]quo|[mn]dash|deg|#\d{2,6}|#x[0-9a-fA-F]{2,5});"

_ENTITY_OR_LINE_END = re.compile(r"&#?\w+;|[\r\n]\s*")
_ENTITY = re.compile(r"&#?\w+;")
_FIRST_LINE_END = re.compile(r"^ *\r?\n")
_EMPTY_PARAGRAPH = re.compile(r"<p\b[^<>]*>(?:\s|&nbsp;|&#160;|</?(?!p\b)[a-z][^<>]*>){0,50}</p>", re.IGNORECASE)
_LINE_TAG = re.compile(rf"<(?:br|{'|'.join(_PARAGRAPHS | _LINES)})\b", re.IGNORECASE)
_PREFORMATTED = re.compile(r"<pre\b|white-space:\s*pre", re.IGNORECASE)


class _Event(NamedTuple):
    """A tag, a comment or a run of text. It ends where the next starts."""

    start: int
    tag: str | None
    """None for text, and empty for a comment or a declaration."""
    opens: bool = False
    attributes: Mapping[str, str | None] = {}


class _Events(HTMLParser):
    def __init__(self, note: str) -> None:
        super().__init__()
        self.events: list[_Event] = []
        self.closed = {name.lower() for name in re.findall(r"</([\w:]+)", note)}
        self.feed(note.replace("\n", " "))  # in one line, a column is an offset
        self.close()

    def _add(self, tag: str | None, opens: bool = False, attributes: Mapping[str, str | None] = {}) -> None:
        if tag is not None or not self.events or self.events[-1].tag is not None:
            self.events.append(_Event(self.getpos()[1], tag, opens, attributes))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """A tag that never closes is the writer's own text if it is unknown or holds words, as `<a week, HR >` does."""
        holds_words = any(value is None and name not in _WITHOUT_VALUE for name, value in attrs)
        self._add(tag if tag in self.closed or (tag in _KNOWN and not holds_words) else None, True, dict(attrs))

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add("" if tag in _UNSEEN else tag, True, dict(attrs))

    def handle_endtag(self, tag: str) -> None:
        self._add(tag)

    def handle_data(self, data: str) -> None:
        self._add(None)

    def handle_comment(self, data: str) -> None:
        self._add("")

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


class _Page:
    """The text so far. Line breaks wait for the next text, so that nested blocks do not double them."""

    def __init__(self, note: str) -> None:
        self.pieces: list[Piece] = []
        self.breaks = 0
        self.in_cell = False
        self.blank = True
        """Nothing is written yet on the page, or in the table cell."""
        self.opened: str | None = None
        """The last tag that opened, until text follows it."""
        # An editor that writes an empty line as an empty paragraph writes every line as a paragraph.
        self.paragraph_breaks = 1 if _EMPTY_PARAGRAPH.search(note) else 2
        laid_out = note.lstrip("\ufeff \t\r\n").startswith("<") and _LINE_TAG.search(note)
        self.keeps_lines = not laid_out or bool(_PREFORMATTED.search(note))

    def add_tag(self, event: _Event) -> None:
        tag, at = event.tag, event.start
        if self.in_cell and tag in (*_CELLS, "tr", "table"):
            self.breaks, self.in_cell = 0, False
            self._write([Piece("|", at, at)])
        if tag in _CELLS and event.opens:
            self._write([Piece("", at, at)])
            self.in_cell = self.blank = True
        elif tag == "input" and event.attributes.get("type") in ("checkbox", "radio"):
            self._write([Piece("\u2612 " if "checked" in event.attributes else "\u2610 ", at, at)])
        elif tag == "br":
            self.breaks += 1
        elif tag in ("p", "div") and tag == self.opened and not event.opens:
            self.breaks = max(self.breaks, 2)
        elif tag in _PARAGRAPHS or tag in _LINES:
            self.breaks = max(self.breaks, self.paragraph_breaks if tag in _PARAGRAPHS else 1)
        self.opened = tag if event.opens else None

    def add_text(self, text: str, start: int) -> None:
        if self.blank or self.breaks or self.pieces[-1].text == "|":
            shown = _FIRST_LINE_END.sub("", text) if self.keeps_lines and not text.isspace() else text.lstrip()
            text, start = shown, start + len(text) - len(shown)
        if text:
            self._write(list(substituted(text, _ENTITY if self.keeps_lines else _ENTITY_OR_LINE_END, _shown, start)))

    def _write(self, found: list[Piece]) -> None:
        at = found[0].start
        self.pieces += [Piece("" if self.blank else "\n" * self.breaks, at, at), *found]
        self.breaks, self.blank, self.opened = 0, False, None


def _shown(entity_or_line_end: str) -> str:
    return unescape(entity_or_line_end).replace("\xa0", " ") if entity_or_line_end[0] == "&" else " "


def pieces(note: str) -> list[Piece]:
    """Each table cell ends with `|`, as in striprtf's text. A check box becomes a ballot box."""
    try:
        parser = _Events(note)
    except AssertionError:  # how the parser rejects a declaration such as `<![x`
        return [Piece(note, 0, len(note))]
    page, unseen = _Page(note), None
    for event, after in pairwise([*parser.events, _Event(len(note), "")]):
        if unseen:
            unseen = None if event.tag == unseen else unseen
        elif event.opens and event.tag in _UNSEEN and event.tag in parser.closed:
            unseen = event.tag
        elif event.tag is None:
            page.add_text(note[event.start : after.start], event.start)
        else:
            page.add_tag(event)
    return page.pieces
