"""A MEDS dataset, with MEDS labels inside it or at a path of their own."""

from __future__ import annotations

from functools import cache as once
from pathlib import Path
from typing import TYPE_CHECKING

from bench.core.errors import UserError
from bench.core.records import Records, Source
from bench.records.converted import converted, table_file
from bench.records.events import Codes, code_pattern
from bench.utils.cache import Cache
from bench.utils.serialise import digest

if TYPE_CHECKING:
    from bench.records.sources.meds.dataset import MedsDataset


def recognise(path: Path) -> Source | None:
    if path.suffix != ".parquet" and not any(path.rglob("*.parquet")):
        return None
    from bench.records.sources.meds.files import find_dataset

    return find_dataset(path)


def read(source: Source, cache: Cache) -> Records:
    """Labels given with their own --data take the place of those inside the dataset."""
    if "data" not in source.files:
        raise UserError(
            f"{next(iter(source.files.values()))} holds MEDS labels, and no MEDS dataset is given.",
            "Give the folder that has data/ and metadata/ with another --data.",
        )

    def sets(role: str) -> dict[str, Path]:
        return {key.partition(":")[2]: place for key, place in sorted(source.files.items()) if key.startswith(role)}

    places = sets("given:") or sets("inside:")

    @once
    def dataset() -> MedsDataset:
        from bench.records.sources.meds.dataset import MedsDataset

        return MedsDataset(source, places, cache)

    def events(codes: Codes) -> Path:
        def write(folder: Path) -> None:
            dataset().write_events(code_pattern(codes), table_file(folder, "events"))

        return table_file(cache.build("records", digest(source.key(cache), code_pattern(codes)), write), "events")

    names = ("notes", "labels", "subgroups") if places else ("notes",)
    return Records(
        source,
        cache,
        converted(source, cache, lambda folder: dataset().convert(folder), names) | {"events": events},
        missing={} if places else {"labels": "MEDS labels (in the dataset's folder, or as another --data)"},
        origins={"labels": ", ".join(place.name for place in places.values())},
    )
