"""What a page says, before it is markdown or HTML. Every string here is plain text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from bench.report.details import Score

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

    def without_empty_columns(self) -> "Table":
        """Of its columns of numbers."""
        kept = [at < self.words or any(row[at] for row in self.rows) for at in range(len(self.columns))]
        return Table(list(compress(self.columns, kept)), [list(compress(row, kept)) for row in self.rows], self.words)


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


def with_interval(estimate: Score | None, sign: str = "") -> str:
    """None is a score that was withheld. An end that rounds to 0 keeps its sign, as a verdict may hang on it."""
    if estimate is None:
        return WITHHELD
    if estimate.mean is None or estimate.low is None or estimate.high is None:
        return score(estimate.mean, sign)
    low, high = (f"{end:{sign}.3f}" if end else "0.000" for end in (estimate.low, estimate.high))
    return f"{score(estimate.mean, sign)} ({low} to {high})"


def mean_of(estimate: Score | None) -> str:
    return WITHHELD if estimate is None else score(estimate.mean)


def scaled(estimate: Score | None, factor: float = 1.0) -> str:
    """With its interval, to one decimal, for quantities that are no scores."""
    if estimate is None or estimate.mean is None:
        return mean_of(estimate)
    mean, *ends = (
        f"{value * factor:,.1f}" for value in (estimate.mean, estimate.low, estimate.high) if value is not None
    )
    return f"{mean} ({' to '.join(ends)})" if ends else mean


def count(value: float | None) -> str:
    return WITHHELD if value is None else f"{value:z,.0f}"


def amount(value: float | None) -> str:
    """A measurement, to about three figures."""
    if value is None:
        return ""
    return f"{value:,.{0 if value >= 100 or not value else 1 if value >= 10 else 2 if value >= 0.1 else 3}f}"


def one_line(text: str) -> str:
    """Without line breaks, or characters that steer a terminal or the direction of writing."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
