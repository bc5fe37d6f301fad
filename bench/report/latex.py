"""Sections as a LaTeX document whose tables can be copied into a paper. All text stays text."""

import re
from collections.abc import Sequence

from bench.report.document import (
    WRAPPED_WIDTH,
    Block,
    Link,
    Notice,
    Section,
    Table,
    number_and_interval,
    one_line,
)

PREAMBLE = r"""% Compile twice with pdflatex. Names outside the Latin alphabet need lualatex and a font that has them.
\documentclass{article}
\usepackage[margin=15mm]{geometry}
\usepackage{array,booktabs,iftex,longtable}
\ifpdftex\usepackage[T1]{fontenc}\fi
\setlength{\parindent}{0pt}\setlength{\parskip}{1ex}\setlength{\tabcolsep}{4pt}
\raggedright
\begin{document}"""
SPECIAL = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    **{character: f"\\{character}" for character in "{}$&#%_"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\ they would be its options
}
PAGE_ROWS = 25
"""A table with more rows may not fit a page, and is a `longtable`."""
_LIGATURE = re.compile(r"([-,'])(?=\1)")
_MINUS = re.compile(r"(?<![\w-])-(?=\d)")


def escape(text: str) -> str:
    return _LIGATURE.sub(r"\1{}", one_line(text).translate(str.maketrans(SPECIAL)))


def render(title: str, sections: Sequence[Section]) -> str:
    """The sections that hold a table, with their paragraphs, after the untitled one."""
    parts = [PREAMBLE, rf"\section*{{{escape(title)}}}"]
    for section in sections:
        if section.title and not any(isinstance(block, Table) for block in section.blocks):
            continue
        parts += [rf"\subsection*{{{escape(section.title)}}}"] * bool(section.title)
        parts += filter(None, map(_block, section.blocks))
    return "\n\n".join([*parts, r"\end{document}"]) + "\n"


def _block(block: Block) -> str:
    match block:
        case Table():
            return "\n\n".join(map(_table, block.for_paper()))
        case Notice(words):
            return rf"\textbf{{{escape(words)}}}"
        case str():
            return escape(block)
        case _:
            return ""


def _table(table: Table) -> str:
    def cell(text: str, at: int) -> str:
        if at < table.words:
            return escape(text)
        number, interval = (_MINUS.sub("$-$", escape(part)) for part in number_and_interval(text))
        return _stacked([number, rf"{{\scriptsize {interval}}}"]) if interval else number

    def heading(column: str | Link, at: int) -> str:
        words = escape(column.text if isinstance(column, Link) else column)
        return _stacked(words.split(), "b") if at >= table.words and len(words) > 10 and " " in words else words

    lines = [" & ".join(cell(text, at) for at, text in enumerate(row)) + r" \\" for row in table.rows]
    long, columns = len(lines) > PAGE_ROWS, "".join(_column(table, at) for at in range(len(table.columns)))
    environment = "longtable" if long else "tabular"
    return "\n".join(
        [
            rf"{{\footnotesize\begin{{{environment}}}{'[l]' * long}{{{columns}}}",
            r"\toprule",
            " & ".join(heading(column, at) for at, column in enumerate(table.columns)) + r" \\",
            r"\midrule" + r"\endhead" * long,
            *lines,
            r"\bottomrule",
            rf"\end{{{environment}}}}}",
        ]
    )


def _stacked(lines: Sequence[str], anchor: str = "t") -> str:
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}r@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


def _column(table: Table, at: int) -> str:
    """Long words wrap. The last column of a table that has no numbers takes most of the line."""
    if at >= table.words:
        return "r"
    if max(len(row[at]) for row in table.rows) <= WRAPPED_WIDTH:
        return "l"
    width = r"0.7\linewidth" if at == len(table.columns) - 1 else "11em"
    return rf">{{\raggedright\arraybackslash}}p{{{width}}}"
