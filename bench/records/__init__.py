"""Files to records. Each format is a module with `recognise(path) -> Source | None` and `read(source, cache)`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from os.path import relpath
from pathlib import Path
from types import ModuleType

from bench.core.errors import UserError
from bench.core.records import ReadOptions, Records, Source
from bench.utils.cache import Cache, read_json

KINDS = ("mimic3", "mimic4", "chronologies", "meds", "tables", "codiesp", "n2c2")
SYNTHETIC_MARK = "synthetic.json"


def _format(kind: str) -> ModuleType:
    return import_module(f"bench.records.{kind}")


def file_sizes(folder: Path, places: Iterable[Path]) -> dict[str, int]:
    """The size of each file at or under these places, by its path within the folder."""
    files = (file for place in places for file in (place, *sorted(place.rglob("*"))) if file.is_file())
    return {relpath(file, folder): file.stat().st_size for file in files if file.name != SYNTHETIC_MARK}


def _untouched(folder: Path, source: Source) -> bool:
    """Whether the source is what `synth` wrote. Files that were saved over those may be real, and count so."""
    if not (folder / SYNTHETIC_MARK).is_file():
        return False
    written: dict[str, int] = read_json(folder / SYNTHETIC_MARK).get("files", {})
    return file_sizes(folder, source.files.values()).items() <= written.items()


def _recognise_one(path: Path) -> Source:
    if not path.exists():
        raise UserError(f"{path} does not exist.", "Check the path given to --data.")
    for kind in KINDS:
        source: Source | None = _format(kind).recognise(path)
        if source is not None:
            if _untouched(path, source):
                return replace(source, name="synthetic", synthetic=True)
            return source
    raise UserError(
        f"{path} holds no data that NoteRisk knows.",
        "Give a MIMIC-III or MIMIC-IV folder, n2c2 2014 folders or archives, CodiEsp, CANTRIP's nine CSV files,"
        " a MEDS dataset, or a folder with the tables notes.csv and labels.csv.",
    )


def recognise(paths: Sequence[Path], options: ReadOptions | None = None) -> list[Source]:
    """What the paths hold, by content. Parts of one dataset, such as MIMIC-IV and its notes, become one source."""
    sources: dict[str, Source] = {}
    for path in paths:
        source = _recognise_one(path.expanduser().resolve())
        earlier = sources.get(source.kind, source)
        if earlier.synthetic and not source.synthetic:
            earlier = replace(earlier, name=source.name, synthetic=False)
        for role, file in source.files.items():
            if earlier.files.get(role, file) != file:
                raise UserError(
                    f"Both {earlier.files[role]} and {file} hold '{role}'.", "Give --data only one of them."
                )
        sources[source.kind] = replace(
            earlier, files={**earlier.files, **source.files}, options=options or ReadOptions()
        )
    return list(sources.values())


def read(source: Source, cache: Cache) -> Records:
    records: Records = _format(source.kind).read(source, cache)
    return records
