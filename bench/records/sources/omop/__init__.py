"""OMOP CDM 5.3 and 5.4: tables of CSV or Parquet, whole or split, in a folder or a zip."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cache as once
from pathlib import Path
from typing import TYPE_CHECKING

from bench.core.errors import UserError
from bench.core.records import Records, Source, TableLoader
from bench.records.events import Codes
from bench.records.recipes import Recipe
from bench.records.sources.exports.files import roles_of
from bench.records.sources.exports.rules import count_recognised
from bench.records.sources.omop import codes, visits
from bench.records.sources.omop.files import find_export, table_files, table_of
from bench.records.sources.omop.layouts import FACTS, LAYOUTS
from bench.utils.cache import Cache

if TYPE_CHECKING:
    from bench.records.streaming import Converter

_FROM = {
    "patients": ("person", "death"),
    "visits": ("visit_occurrence",),
    "notes": ("note",),
    "follow_up": ("observation_period",),
    "events": (*FACTS, "cohort"),
    "features": tuple(FACTS),
    "descendants": ("concept", "concept_ancestor"),
    "export_info": tuple(LAYOUTS),
}
"""Each of our tables is there if one of these is."""
_EXPECTED = {"patients": "person", "visits": "visit_occurrence", "notes": "note"}


def recognise(path: Path) -> Source | None:
    return find_export(path)


def _recipe(roles: Iterable[str], sql: str = "", **lookups: Recipe) -> Recipe:
    return Recipe({role: LAYOUTS[role] for role in roles}, sql, lookups=lookups)


def _recipes(zone: str | None) -> Mapping[str, Callable[[Codes], Recipe]]:
    return {
        "patients": lambda _: _recipe(("person", "death", "concept"), visits.PATIENTS),
        "visits": lambda _: _recipe(visits.ROLES, visits.VISITS),
        "notes": lambda _: _recipe(("note",), note_kinds=_recipe(("concept",), codes.NOTE_KINDS)),
        "follow_up": lambda _: _recipe(("observation_period",)),
        "events": lambda asked: _recipe((*visits.ROLES, *FACTS, "cohort"), codes.events_sql(asked)),
        "features": lambda _: _recipe((*visits.ROLES, *FACTS), codes.FEATURES),
        "descendants": lambda asked: _recipe(("concept", "concept_ancestor"), codes.descendants_sql(asked)),
        "export_info": lambda _: _recipe(("visit_occurrence", "cdm_source"), visits.export_info_sql(zone)),
    }


def read(source: Source, cache: Cache) -> Records:
    """A table of OMOP is converted when one of ours first needs it."""
    files = Counter(roles_of(source, table_of))
    if not files.keys() - {"cohort", "concept", "concept_ancestor"}:
        raise UserError(
            f"{source.name} has only OMOP's {' and '.join(files)}, and no patients.",
            "Give the folder that has person, visit_occurrence and note with another --data.",
        )

    @once
    def converter() -> Converter:
        from bench.records.streaming import Converter

        return Converter(table_files(source, cache), cache, LAYOUTS)

    def loader(table: str) -> TableLoader:
        return lambda asked: converter().table(_recipes(converter().clock.zone)[table](asked))

    def recognised() -> Mapping[str, int]:
        with records.connect("patients", "visits", "notes") as database:
            found = {f"file{'s' * (files[role] > 1)} of {role}": files[role] for role in LAYOUTS if role in files}
            return {**count_recognised(database), **found}

    tables = {table: loader(table) for table, roles in _FROM.items() if files.keys() & set(roles)}
    missing = {table: f"OMOP's table {role}" for table, role in _EXPECTED.items() if role not in files}
    records = Records(source, cache, tables, missing, recognised=recognised, inputs=("visits", "features"))
    return records
