"""What a page says, before it is markdown or HTML. Every string here is plain text."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.report.names import Json

UNDEFINED = "undefined"
WITHHELD = "withheld"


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


@dataclass(frozen=True)
class Command:
    text: str


@dataclass(frozen=True)
class Figure:
    name: str


Block = str | Table | Command | Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def score(value: float | None, sign: str = "") -> str:
    return UNDEFINED if value is None else f"{value:{sign}z.3f}"


def with_interval(estimate: Json, sign: str = "") -> str:
    if estimate["mean"] is None or estimate["low"] is None:
        return score(estimate["mean"], sign)
    return f"{score(estimate['mean'], sign)} ({score(estimate['low'])} to {score(estimate['high'])})"


def count(value: int | None) -> str:
    return WITHHELD if value is None else f"{value:,}"


def amount(value: float | None) -> str:
    """A measurement, to about three figures."""
    if value is None:
        return ""
    return f"{value:,.{0 if value >= 100 or not value else 1 if value >= 10 else 2 if value >= 0.1 else 3}f}"


def one_line(text: str) -> str:
    """Without line breaks, or characters that steer a terminal or the direction of writing."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
