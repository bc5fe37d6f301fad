"""What a reader says about one of its files. Nothing heavy is imported here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Kind = Literal["text", "label", "name", "id", "whole", "number", "time", "flag", "sex", "code"]
"""`text` stays as written, and a `label` loses its padding. An `id` is a whole number as text; a `name` is any id."""


@dataclass(frozen=True)
class Layout:
    columns: Mapping[str, Kind]
    """The columns to read, by lower-case name."""
    select: str
    """The SQL columns of the result, from those above and `row`, which counts from 1."""
    drop: tuple[tuple[str, str], ...] = ()
    """A cause and its SQL condition for each kind of row that is left out and counted."""
    unique: str | None = None
    """A column whose values may not repeat."""
    by_position: bool = False
    """Whether the file has these columns in this order, whatever its header calls them."""


class BadRow(Exception):
    """A fault in the row of a block at `index`, from 0. It quotes no value."""

    def __init__(self, index: int, cause: str, remedy: str, column: str | None = None) -> None:
        super().__init__(cause)
        self.index, self.cause, self.remedy, self.column = index, cause, remedy, column
