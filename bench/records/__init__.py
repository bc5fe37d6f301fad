"""Files to records: `recognise` says what some paths hold, and `read` gives its tables under one schema."""

from collections.abc import Iterable
from dataclasses import replace
from os.path import relpath
from pathlib import Path

from bench.core.errors import UserError
from bench.core.records import ReadOptions, Records, Source
from bench.records.frames import Data, as_paths
from bench.records.io.files import format_of
from bench.records.sources import FORMATS, reader_of
from bench.records.sources.exports.files import refuse_damaged_zips
from bench.utils.cache import Cache
from bench.utils.serialise import read_json

SYNTHETIC_MARK = "synthetic.json"


def file_sizes(folder: Path, places: Iterable[Path]) -> dict[str, int]:
    """The size of each file at or under these places, by its path within the folder."""
    files = (file for place in places for file in (place, *sorted(place.rglob("*"))) if file.is_file())
    return {relpath(file, folder): file.stat().st_size for file in files if file.name != SYNTHETIC_MARK}


def _untouched(folder: Path, source: Source) -> bool:
    """Whether the source is just what `synth` wrote. If a file is new or of another size, the data counts as real."""
    if not (folder / SYNTHETIC_MARK).is_file():
        return False
    written: dict[str, int] = read_json(folder / SYNTHETIC_MARK).get("files", {})
    return file_sizes(folder, source.files.values()).items() <= written.items()


def _recognise_one(path: Path) -> Source:
    if not path.exists():
        raise UserError(f"{path} does not exist.", "Check the path given to --data.")
    for kind in FORMATS:
        source = reader_of(kind).recognise(path)
        if source is not None:
            if _untouched(path, source):
                return replace(source, name="synthetic", synthetic=True)
            return source
    refuse_damaged_zips(path)
    *others, last = (description for _, description in FORMATS.values())
    raise UserError(f"{path} holds no data that NoteRisk knows.", f"Give one of: {'; '.join(others)}; or {last}.")


def _resolved(path: Path) -> Path:
    """A link to a table keeps its own name, which says what the table is."""
    return path.parent.resolve() / path.name if format_of(path) and path.is_file() else path.resolve()


def recognise(data: Data, options: ReadOptions | None = None, folder: Path | None = None) -> list[Source]:
    """What the data holds, by content. Parts of one dataset, such as MIMIC-IV and its notes, become one source.

    Args:
        data: Paths or DataFrames, in any of the forms that `frames.as_paths` takes.
        options: The user's column names, date order, encoding and time zone.
        folder: Where frames are written. By default it is a temporary one.

    Returns:
        One source for each format that was found.
    """
    sources: dict[str, Source] = {}
    for path in as_paths(data, folder, options):
        source = _recognise_one(_resolved(path))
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
    """The source's tables. Each is converted, into the cache, when it is first used."""
    return reader_of(source.kind).read(source, cache)
