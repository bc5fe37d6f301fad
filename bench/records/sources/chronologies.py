"""The nine CSV files of CANTRIP's authors: chronologies, admission times and labels for each of three splits."""

from dataclasses import replace
from pathlib import Path

from bench.core.records import Records, Source
from bench.records.io.files import find_tables
from bench.records.io.kinds import Kind
from bench.records.recipes import FileLayout, Recipe, RecipeBook
from bench.records.sources.mimic import NO_IDS, SELECT_IDS
from bench.utils.cache import Cache

SPLITS = {"train": "train", "devel": "valid", "test": "test"}
LABEL = "event"
_COLUMNS: dict[str, Kind] = {"subject_id": "numbered id", "hadm_id": "numbered id", "timestamp": "time"}
_UNPLACED = (*NO_IDS, ("no time", "timestamp IS NULL"))

_SNAPSHOTS = FileLayout(
    {**_COLUMNS, "observations": "text"},
    rf"{SELECT_IDS}, timestamp AS time, regexp_extract_all(coalesce(observations, ''), '\S+') AS observations",
    _UNPLACED,
    by_position=True,
)
_VISITS = FileLayout(
    _COLUMNS,
    f"{SELECT_IDS}, timestamp AS admit_time, NULL::TIMESTAMP AS discharge_time, NULL::TIMESTAMP AS death_time,"
    " NULL::DOUBLE AS age, NULL::VARCHAR AS sex, NULL::VARCHAR AS race, NULL::VARCHAR AS insurance,"
    " NULL::VARCHAR AS admission_type, NULL::VARCHAR AS admission_source, NULL::INTEGER AS birth_year",
    _UNPLACED,
    by_position=True,
)


def _labels(split: str) -> FileLayout:
    return FileLayout(
        {**_COLUMNS, "label": "yes/no"},
        f"{SELECT_IDS}, timestamp AS time, '{split}' AS split, '{LABEL}' AS label, label AS value,"
        " NULL::DOUBLE AS days",
        (*_UNPLACED, ("no label", "label IS NULL")),
        unique="hadm_id",
        by_position=True,
    )


RECIPES = {
    "snapshots": Recipe({f"{part}.chronologies": _SNAPSHOTS for part in SPLITS}, partial=True),
    "visits": Recipe({f"{part}.admittimes": _VISITS for part in SPLITS}, partial=True),
    "labels": Recipe({f"{part}.labels": _labels(split) for part, split in SPLITS.items()}, partial=True),
}


def recognise(path: Path) -> Source | None:
    if not path.is_dir():
        return None
    files = find_tables([path], {role for recipe in RECIPES.values() for role in recipe.layouts})
    if not any(role.endswith((".chronologies", ".admittimes")) for role in files):
        return None
    return Source("chronologies", "chronologies", files)


def read(source: Source, cache: Cache) -> Records:
    return replace(RecipeBook(source, cache, RECIPES).records(lambda role: f"{role}.csv"), inputs=())
