"""Files to records. Each format is a module with `recognise(path) -> Source | None` and `read(source, cache)`."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from bench.core.cache import Cache
from bench.core.errors import UserError
from bench.core.records import ReadOptions, Records, Source

KINDS = ("mimic3", "mimic4", "chronologies", "meds", "tables", "codiesp", "n2c2")
SYNTHETIC_MARK = "synthetic.json"


def _format(kind: str) -> ModuleType:
    return import_module(f"bench.records.{kind}")


def _recognise_one(path: Path) -> Source:
    if not path.exists():
        raise UserError(f"{path} does not exist.", "Check the path given to --data.")
    for kind in KINDS:
        source: Source | None = _format(kind).recognise(path)
        if source is not None:
            if (path / SYNTHETIC_MARK).is_file():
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
