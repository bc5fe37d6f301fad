"""The `Records` of a source whose tables are made from CSV files on first use."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.core.records import DROPPED, Records, Source
from bench.records.converted import write_findings
from bench.records.stream.layout import Layout
from bench.utils.cache import Cache, digest, read_json
from bench.utils.database import connect

ROW_GROUP = 8192
"""Rows written at a time: few enough that long notes fit in memory."""


@dataclass(frozen=True)
class Recipe:
    """A table: the files that it is read from, by role, and with several the SQL that joins views of those names."""

    layouts: Mapping[str, Layout]
    sql: str = ""
    partial: bool = False
    """Whether one of the files is enough. The table is then the rows of those present, and has no SQL."""


def _parquet(source: Source, cache: Cache, recipe: Recipe, items: Collection[int] | None) -> Path:
    from bench.records.stream.convert import PARQUET, convert

    roles = [role for role in recipe.layouts if role in source.files]
    parts = {role: convert(source, cache, role, recipe.layouts[role], items) for role in roles}
    if len(parts) == 1 and not recipe.sql:
        return parts[roles[0]]

    def make(folder: Path) -> None:
        with connect(cache) as database:
            for role, part in parts.items():
                database.read_parquet(str(part)).create_view(role)
            query = recipe.sql or " UNION ALL ".join(f'FROM "{role}"' for role in roles)
            database.sql(query).write_parquet(str(folder / PARQUET), row_group_size=ROW_GROUP)
        counts = (read_json(file) for part in parts.values() if (file := part.with_suffix(DROPPED)).is_file())
        write_findings(folder / PARQUET, {cause: count for each in counts for cause, count in each.items()})

    return cache.build("records", digest([part.parent.name for part in parts.values()], recipe.sql), make) / PARQUET


def records_of(source: Source, cache: Cache, recipes: Mapping[str, Recipe], file_name: Callable[[str], str]) -> Records:
    tables, missing = {}, {}
    for table, recipe in recipes.items():
        absent = [role for role in recipe.layouts if role not in source.files]
        if not absent or (recipe.partial and len(absent) < len(recipe.layouts)):
            tables[table] = partial(_parquet, source, cache, recipe)
        if absent:
            missing[table] = " and ".join(map(file_name, absent))
    return Records(source, cache, tables, missing)
