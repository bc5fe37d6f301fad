"""A MEDS dataset whose events have a `text_value`, with MEDS labels inside it or at a path of their own."""

import re
from pathlib import Path

from bench.core.errors import UserError
from bench.core.records import Records, Source
from bench.records.converted import converted
from bench.records.io.files import plain_name
from bench.utils.cache import Cache

EVENTS = {"subject_id", "time", "code"}
LABELS = {"subject_id", "prediction_time"}
_SHARD = re.compile(r"(train|tuning|held_out)([-_]\d+)?|(part|shard|chunk|data|labels)[-_]?\d.*|\d+(-of)?([-_]\d+)?")


def shards(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.suffix == ".parquet" else []
    files = (file for file in path.rglob("*.parquet") if file.is_file())
    return sorted(file for file in files if not any(part.startswith(".") for part in file.relative_to(path).parts))


def _has(file: Path, columns: set[str]) -> bool:
    from bench.records.io.parquet import open_parquet

    with open_parquet(file) as parquet:
        return columns <= set(parquet.schema_arrow.names)


def label_set(file: Path, top: Path) -> Path:
    """The file or folder that a label is named after: `aki` for aki.parquet and for aki/train/0.parquet."""
    while file != top and _SHARD.fullmatch(file.name.removesuffix(".parquet")):
        file = file.parent
    return file


def _label_sets(role: str, files: list[Path], top: Path) -> dict[str, Path]:
    """Where two sets have one name, as aki/labels.parquet and hapi/labels.parquet do, their paths name them."""
    places = sorted({label_set(file, top) for file in files})
    names = [place.name for place in places]
    if len(set(names)) < len(names):
        names = [place.relative_to(top).as_posix() for place in places]
    return {f"{role}:{name.removesuffix('.parquet')}": place for name, place in zip(names, places, strict=True)}


def recognise(path: Path) -> Source | None:
    events = shards(path / "data") if (path / "data").is_dir() else []
    if events and _has(events[0], EVENTS):
        beside = (child for child in sorted(path.iterdir()) if child.name not in ("data", "metadata"))
        labels = [file for child in beside if child.name[0] != "." for file in shards(child) if _has(file, LABELS)]
        files = {"data": path / "data", **_label_sets("inside", labels, path)}
        if (splits := path / "metadata" / "subject_splits.parquet").is_file():
            files["splits"] = splits
        return Source("meds", path.name, files)
    if path.is_dir() and any(plain_name(child).stem == "notes" for child in path.iterdir()):
        return None
    labels = shards(path)
    if labels and all(_has(file, LABELS) and not _has(file, {"text"}) for file in labels):
        return Source("meds", path.stem, _label_sets("given", labels, path))
    return None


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

    def convert(folder: Path) -> None:
        from bench.records.sources.meds.convert import convert

        labels = {
            name: [file for file in shards(place) if label_set(file, place) == place and _has(file, LABELS)]
            for name, place in places.items()
        }
        convert(shards(source.files["data"]), labels, source.files.get("splits"), folder, cache)

    return Records(
        source,
        cache,
        converted(source, cache, convert, ("notes", "labels", "subgroups") if places else ("notes",)),
        missing={} if places else {"labels": "MEDS labels (in the dataset's folder, or as another --data)"},
        origins={"labels": ", ".join(place.name for place in places.values())},
    )
