"""Sections as markdown, in which all text stays text."""

import html
import re
from collections.abc import Sequence
from urllib.parse import quote

from tabulate import tabulate

from bench.report.document import Block, Card, Command, Figure, Link, Notice, Section, Table, one_line
from bench.report.metric_names import FIGURES

_MARKUP = re.compile(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])")
"""An underscore within a word is no emphasis."""
_LIST_OR_RULE = re.compile(r"^(\d*)([-+=.)])")


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", html.escape(one_line(text), quote=False))


def render(title: str, sections: Sequence[Section], stem: str = "") -> str:
    """Figures are the files `stem.NAME.svg` beside the page."""
    parts = [f"# {escape(title)}"]
    for section in sections:
        if section.title:
            parts.append(f"## {escape(section.title)}")
        parts += [_block(block, stem) for block in section.blocks]
    return "\n\n".join(parts) + "\n"


def _block(block: Block, stem: str) -> str:
    match block:
        case Table():
            rows = [[escape(cell) for cell in row] for row in block.rows]
            headers = [_header(column) for column in block.columns]
            return str(tabulate(rows, headers, "pipe", disable_numparse=True, colalign=block.alignment))
        case Command(text):
            fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
            return f"{fence}sh\n{one_line(text)}\n{fence}"
        case Figure(name):
            return f"{FIGURES[name]}:\n\n![{FIGURES[name]}]({quote(stem)}.{name}.svg)"
        case Notice(words):
            return f"> {_block(words, stem)}"
        case Card(link, subtitle, lines):
            return f"- {_header(link)}: {escape(subtitle)}. {escape(' '.join(lines))}"
        case _:
            return _LIST_OR_RULE.sub(r"\1\\\2", escape(str(block)))


def _header(column: str | Link) -> str:
    return f"[{escape(column.text)}]({quote(column.location)}.md)" if isinstance(column, Link) else escape(column)
