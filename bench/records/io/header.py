"""Which row is the header, and which of its cells is which of our columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.records.io import limits
from bench.utils.names import normalise_name


@dataclass(frozen=True)
class ColumnSpec:
    """The columns to look for, by our names. `--column TABLE.OURS=YOURS` applies where `table` is that TABLE."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions)
    table: str = ""

    def spellings(self, ours: str) -> list[str]:
        """What the column may be called, the user's own word first."""
        given = self.options.columns
        if f"{self.table}.{ours}" in given:
            return [given[f"{self.table}.{ours}"]]
        return [given[ours], ours] if ours in given else [ours]

    def places(self, row: Sequence[str]) -> dict[str, int]:
        """Where in a row each wanted column is named, if it is."""
        folded = [normalise_name(cell[:200]) for cell in row[: limits.COLUMNS]]
        places: dict[str, int] = {}
        for ours in sorted((*self.required, *self.optional), key=lambda ours: self.spellings(ours) == [ours]):
            found = [
                folded.index(name) for name in map(normalise_name, self.spellings(ours)) if name and name in folded
            ]
            if found and found[0] not in places.values():
                places[ours] = found[0]
        return places

    def lacking(self, row: Sequence[str]) -> list[str]:
        places = self.places(row)
        return [ours for ours in self.required if ours not in places]

    def not_found(self, name: str, rows: Iterable[Sequence[str]]) -> UserError:
        """The error for rows of which none is the header. It quotes none of them, as they may be data."""
        lacking = min((self.lacking(row) for row in rows if any(cell.strip() for cell in row)), key=len, default=None)
        if lacking is None:
            return UserError(f"{name} is empty.", f"Give it a header with {', '.join(self.required)}, and rows.")
        names = " or ".join(f"'{self.spellings(ours)[0]}'" for ours in lacking)
        options = " ".join(f"--column {ours}=YOURS" for ours in lacking)
        renamed = f", or name yours with {options}" if self.table else ""
        return UserError(f"{name} has no column named {names}.", f"Put that in its header{renamed}.")
