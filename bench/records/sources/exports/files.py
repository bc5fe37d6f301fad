"""Finds an export's files, in a folder or in zips, and unpacks those that are zipped."""

import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from bench.core.errors import UserError
from bench.core.records import Source
from bench.records.io.files import format_of, plain_name
from bench.records.sources.custom import role_named
from bench.utils.cache import Cache
from bench.utils.serialise import digest

DEEPEST = 4
"""Files are looked for this many levels below the folder that is given."""
ARCHIVE = "archive"
"""The role of a zip in `Source.files`."""
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
"""What a damaged zip or gzip file raises, or a zip that has a password."""


@dataclass(frozen=True)
class ExportFile:
    name: PurePosixPath
    """Its path within the folder or the zip."""
    path: Path
    """The file itself, or the zip that holds it."""
    size: int
    open: Callable[[], IO[bytes]]

    @property
    def zipped(self) -> bool:
        return _is_zip(self.path)

    def is_among(self, paths: Iterable[Path]) -> bool:
        """Whether one of these files is this one unpacked, to judge by its name and size."""
        return any(path.name == self.name.name and path.stat().st_size == self.size for path in paths)


RoleOf = Callable[[ExportFile], str | None]
"""Says what a file holds, or None if it is no part of the export."""


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def _is_hidden(name: str) -> bool:
    """macOS and Spark leave such files beside the data."""
    return name.startswith((".", "_"))


def _files_below(folder: Path, levels: int) -> Iterator[Path]:
    with suppress(PermissionError):
        for child in sorted(folder.iterdir()):
            if child.is_file() and not _is_hidden(child.name):
                yield child
            elif child.is_dir() and not _is_hidden(child.name) and levels > 1:
                yield from _files_below(child, levels - 1)


def _files_at(path: Path) -> Iterator[Path]:
    return _files_below(path, DEEPEST) if path.is_dir() else iter([path])


def refuse_damaged_zips(path: Path) -> None:
    """Nothing can be listed of such a zip, so its part of the data would be missed."""
    for file in _files_at(path):
        if _is_zip(file) and not zipfile.is_zipfile(file):
            raise UserError(f"{file} is damaged or cut short.", "Copy it again, or move it away.")


def _open(file: Path) -> IO[bytes]:
    return file.open("rb")


def _members(path: Path) -> Iterator[ExportFile]:
    """A zip that cannot be opened has none, until `refuse_damaged_zips` reports it."""
    with suppress(*DAMAGE):
        archive = zipfile.ZipFile(path)
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            name = PurePosixPath(member.filename.replace("\\", "/").lstrip("/"))
            if member.file_size and not any(map(_is_hidden, name.parts)):
                yield ExportFile(name, path, member.file_size, partial(archive.open, member))


def _with_roles(path: Path, role_of: RoleOf) -> list[tuple[str, ExportFile]]:
    """The files that have a role. One that lies beside its zip, already unpacked, is taken in place of its copy."""
    top = path if path.is_dir() else path.parent
    files: list[ExportFile] = []
    for file in _files_at(path):
        if _is_zip(file):
            files += _members(file)
        elif size := file.stat().st_size:
            name = PurePosixPath(file.relative_to(top).as_posix())
            files.append(ExportFile(name, file, size, partial(_open, file)))
    found = [(role, file) for file in files if (role := role_of(file))]
    loose = [file.path for _, file in found if not file.zipped]
    return [(role, file) for role, file in found if not (file.zipped and file.is_among(loose))]


def _has_own_tables(path: Path, exported: set[Path]) -> bool:
    """Whether it is a folder with the user's own `notes` or `labels`, which may well lie beside a raw export."""
    files = [file for file in path.iterdir() if file not in exported] if path.is_dir() else []
    tables = [plain_name(file) for file in files if format_of(file) and file.suffix.lower() != ".txt"]
    return any(table.stem == "notes" or role_named(table.stem) == "labels" for table in tables)


def find_files(path: Path, role_of: RoleOf) -> list[tuple[str, ExportFile]]:
    """Each file of the export at this path, with its role."""
    found = _with_roles(path, role_of)
    if _has_own_tables(path, {file.path for _, file in found}):
        return []
    parts: dict[tuple[str, str], ExportFile] = {}
    for role, file in found:
        if file.name.suffix.lower() == ".gz":  # it has a checksum, so it replaces an unpacked copy beside it
            parts.pop((role, file.name.with_suffix("").as_posix()), None)
        parts[role, f"{file.path}/" * file.zipped + file.name.as_posix()] = file
    return [(role, file) for (role, _), file in parts.items()]


def export_source(kind: str, path: Path, files: list[tuple[str, ExportFile]]) -> Source:
    """The source of these files. Each has the key `ROLE:NAME`, and a zip stands for all that it holds."""
    refuse_damaged_zips(path)
    top = path if path.is_dir() else path.parent
    keys = {f"{ARCHIVE if file.zipped else role}:{file.path.relative_to(top).as_posix()}": file for role, file in files}
    name = path.name if path.is_dir() else plain_name(path).stem
    return Source(kind, name, {key: file.path for key, file in keys.items()})


def _zipped(source: Source, role_of: RoleOf) -> Iterator[tuple[str, ExportFile]]:
    for key, path in source.files.items():
        if key.startswith(f"{ARCHIVE}:"):
            found = find_files(path, role_of)
            yield from ((role, file) for role, file in found if not file.is_among(source.files.values()))


def roles_of(source: Source, role_of: RoleOf) -> list[str]:
    """The role of each of the source's files, zipped or not."""
    loose = [key.partition(":")[0] for key in source.files if not key.startswith(f"{ARCHIVE}:")]
    return loose + [role for role, _ in _zipped(source, role_of)]


def _unpack(file: ExportFile, folder: Path) -> None:
    try:
        with file.open() as packed, (folder / file.name.name).open("wb") as plain:
            shutil.copyfileobj(packed, plain, 1 << 20)
    except DAMAGE:
        raise UserError(
            f"{file.path.name} is damaged at {file.name}, has a password, or is packed in an unusual way.",
            "Unpack it yourself, and give the folder.",
        ) from None


def unpacked(source: Source, cache: Cache, role_of: RoleOf) -> Source:
    """The source with each zip replaced by those of its files that have a role. They are kept in the cache."""
    files = {key: path for key, path in source.files.items() if not key.startswith(f"{ARCHIVE}:")}
    hashes = {path: cache.content(path) for path in source.files.values() if _is_zip(path)}
    for role, file in _zipped(source, role_of):
        folder = cache.build("records", digest(hashes[file.path], str(file.name)), partial(_unpack, file))
        files[f"{role}:{file.path.name}/{file.name}"] = folder / file.name.name
    return replace(source, files=files)
