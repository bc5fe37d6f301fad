"""Which row of a file is the header, and which of its cells is which of our columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.records.io import limits
from bench.utils.names import normalise_name


@dataclass(frozen=True)
class ColumnSpec:
    """The columns to look for in a table, by our names. Case, spaces, `_` and `-` in a header do not matter."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions)
    table: str = ""
    """The TABLE of `--column TABLE.OURS=YOURS`, and the name of the sheet to prefer in a workbook."""
    full_rows: bool = False
    """Whether a CSV row must have every cell of the header. Otherwise it may stop after the required columns."""
    by_position: bool = False
    """Whether a header of as many cells has the required columns in order, whatever it calls them."""

    def spellings(self, ours: str) -> list[str]:
        """What the column may be called: the user's word, then that of the run which is being applied, then ours."""
        given, here = self.options.columns, f"{self.table}.{ours}"
        if here in given:
            return [given[here]]
        earlier = self.options.remembered.columns if self.options.remembered else {}
        return [name for name in (given.get(ours), earlier.get(here, earlier.get(ours)), ours) if name is not None]

    def places(self, row: Sequence[str]) -> dict[str, int]:
        """Where in a row each of our columns is named, if it is."""
        names = [normalise_name(cell[:200]) for cell in row[: limits.COLUMNS]]
        places: dict[str, int] = {}
        for ours in sorted((*self.required, *self.optional), key=lambda ours: self.spellings(ours) == [ours]):
            found = [names.index(name) for name in map(normalise_name, self.spellings(ours)) if name and name in names]
            if found and found[0] not in places.values():
                places[ours] = found[0]
        named = [place for place, name in enumerate(names) if name]
        if self.by_position and len(places) < len(self.required) == len(named):
            return dict(zip(self.required, named, strict=True))
        return places

    def lacking(self, row: Sequence[str]) -> list[str]:
        places = self.places(row)
        return [ours for ours in self.required if ours not in places]

    def find_header(self, name: str, rows: Iterable[Sequence[str]]) -> int:
        """The index of the first row that names every required column. No error quotes a row, as it may be data."""
        nearest: list[str] = []
        for index, row in enumerate(rows):
            lacking = self.lacking(row)
            if not lacking:
                if self.by_position and any(cell.strip().isdigit() for cell in row):
                    raise UserError(f"{name} has no header.", f"Add a first line such as {','.join(self.required)}.")
                return index
            if any(cell.strip() for cell in row):
                nearest = min(nearest or lacking, lacking, key=len)
        if not nearest:
            raise UserError(f"{name} is empty.", f"Give it a header with {', '.join(self.required)}, and rows.")
        names = " or ".join(f"'{self.spellings(ours)[0]}'" for ours in nearest)
        options = " ".join(f"--column {ours}=YOURS" for ours in nearest)
        renamed = f", or name yours with {options}" if self.table else ""
        raise UserError(f"{name} has no column named {names}.", f"Put that in its header{renamed}.")
