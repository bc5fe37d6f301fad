"""Describes how a source's tables are made from its files, one table at a time. Nothing heavy is imported here."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.core.records import Records, Source
from bench.records.io.kinds import Kind
from bench.utils.cache import Cache

if TYPE_CHECKING:
    from bench.records.streaming import Converter


@dataclass(frozen=True)
class FileLayout:
    """The columns of one file, and the SQL that turns its rows into ours."""

    columns: Mapping[str, Kind]
    """The columns to read, by lower-case name."""
    select: str
    """The SQL columns of the result, from those above and `row`, which counts the rows of data from 1."""
    drop: tuple[tuple[str, str], ...] = ()
    """A cause and its SQL condition for each kind of row that is left out and counted."""
    unique: str | None = None
    """A column whose values may not repeat."""
    item: str | None = None
    """The column by which `Records.connect(labs=[...])` keeps only some rows."""
    optional: tuple[str, ...] = ()
    """Those of the columns that the file may lack. They are then null."""
    by_position: bool = False
    """Whether the file has these columns in this order, whatever its header calls them."""
    verbatim: str | None = None
    """A long column that `select` gives unchanged as `text`. The SQL sees only a number in its place, or null."""


@dataclass(frozen=True)
class Recipe:
    """One table: the layout of each file that it is read from, by the file's role."""

    layouts: Mapping[str, FileLayout]
    sql: str = ""
    """Makes the table from views that are named after the roles, and are empty where there is no file. Without it,
    the files' rows are appended."""
    partial: bool = False
    """Whether one of the files is enough."""
    dropped: Mapping[str, str] = field(default_factory=dict)
    """A cause, and the query that counts its rows, for each kind of row that `sql` leaves out."""
    lookups: Mapping[str, Recipe] = field(default_factory=dict)
    """Small tables that the layouts' SQL may read, so that a large file is converted in one pass."""


def parts_of(source: Source, role: str) -> list[str]:
    """The keys of a role's files. A table that is split over several files has the key `ROLE:PART` for each."""
    return [key for key in source.files if key.partition(":")[0] == role]


@dataclass
class RecipeBook:
    """A source with the recipes of its tables."""

    source: Source
    cache: Cache
    recipes: Mapping[str, Recipe]

    @cached_property
    def _converter(self) -> Converter:
        from bench.records.streaming import Converter

        layouts = {role: layout for recipe in self.recipes.values() for role, layout in recipe.layouts.items()}
        return Converter(self.source, self.cache, layouts)

    def parquet(self, recipe: Recipe, items: Collection[Any] | None = None) -> Path:
        return self._converter.table(recipe, items)

    def records(self, file_name: Callable[[str], str]) -> Records:
        """The tables whose files are there. `file_name` gives the usual file of a role, to say what is missing."""
        tables, missing = {}, {}
        for table, recipe in self.recipes.items():
            absent = [role for role in recipe.layouts if role not in self.source.files]
            if not absent or (recipe.partial and len(absent) < len(recipe.layouts)):
                tables[table] = partial(self.parquet, recipe)
            if absent:
                missing[table] = " and ".join(map(file_name, absent))
        return Records(self.source, self.cache, tables, missing)
