"""What a page says, before it is markdown or HTML. Every string here is plain text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

PAPER_WIDTH = 116
"""The characters of small type that fit across a sheet of A4 or Letter paper."""
WRAPPED_WIDTH = 22
"""Longer words in a table are wrapped."""
INTERVAL_SCALE = 0.75
"""Intervals are set in smaller type."""


@dataclass(frozen=True)
class Link:
    text: str
    location: str
    """A board's path among the leaderboards, without a suffix."""


@dataclass(frozen=True)
class Table:
    columns: Sequence[str | Link]
    rows: Sequence[Sequence[str]]
    words: int = 1
    """How many leading columns hold words. The others hold numbers."""

    @property
    def alignment(self) -> list[str]:
        return ["left" if column < self.words else "right" for column in range(len(self.columns))]

    def without_empty_columns(self) -> "Table":
        """The table without those of its columns of numbers that are empty in every row."""
        kept = [at < self.words or any(row[at] for row in self.rows) for at in range(len(self.columns))]
        return self._with(list(compress(range(len(kept)), kept)))

    def _with(self, kept: Sequence[int]) -> "Table":
        return Table([self.columns[at] for at in kept], [[row[at] for at in kept] for row in self.rows], self.words)

    def _width(self, at: int) -> float:
        """In characters with the margins, where headings wrap and an interval stands below its number."""
        heading = column.text if isinstance(column := self.columns[at], Link) else column
        cells = [(row[at], "") if at < self.words else number_and_interval(row[at]) for row in self.rows]
        widths = [max(len(number), INTERVAL_SCALE * len(interval)) for number, interval in cells]
        return 2 + min(max([0, *map(len, heading.split()), *widths]), WRAPPED_WIDTH)

    def for_paper(self) -> list["Table"]:
        """The table in parts that each fit across a sheet. Every part repeats the columns of words."""
        leading = list(range(self.words))
        room = PAPER_WIDTH - sum(map(self._width, leading))
        parts, left = [list[int]()], room
        for at in range(self.words, len(self.columns)):
            if (width := self._width(at)) > left and parts[-1]:
                parts.append([])
                left = room
            parts[-1].append(at)
            left -= width
        return [self._with([*leading, *part]) for part in parts]


def number_and_interval(cell: str) -> tuple[str, str]:
    """A cell's number, and what follows it in brackets."""
    number, bracket, rest = cell.partition(" (")
    return number, bracket.strip() + rest


@dataclass(frozen=True)
class Card:
    """One board in the overview."""

    link: Link
    subtitle: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Notice:
    """A paragraph that a reader must not miss."""

    words: str


@dataclass(frozen=True)
class Tool:
    """A control of the HTML page, by its name in `tools.py`."""

    name: str


@dataclass(frozen=True)
class Command:
    text: str


@dataclass(frozen=True)
class Figure:
    name: str


Block = str | Notice | Card | Table | Command | Figure | Tool


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def filled(blocks: Sequence[Block]) -> list[Block]:
    """Without empty paragraphs, and tables that have no rows."""
    return [block for block in blocks if getattr(block, "rows", block)]


def sections_of(contents: Mapping[str, Sequence[Block]]) -> list[Section]:
    """From blocks by title, without the sections that have nothing in them."""
    return [Section(title, kept) for title, blocks in contents.items() if (kept := filled(blocks))]


def one_line(text: str) -> str:
    """Without line breaks, or characters that steer a terminal or the direction of writing."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
