"""Folders named by key, each built once and atomically, whichever processes ask for it."""

import hashlib
import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from bench.utils.serialise import digest, read_json, to_json

INDEX = "entry.json"
ALWAYS_CHECKED_BYTES = 64 << 20
"""A larger file is hashed again only when its size or time of change differs from the index."""

log = logging.getLogger(__name__)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stamp(path: Path) -> list[int]:
    stat = path.stat()
    return [stat.st_size, stat.st_mtime_ns]


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


@dataclass(frozen=True)
class Cache:
    """Entries at `root/kind/key`. An entry is whole or absent, and a damaged one counts as absent."""

    root: Path
    also_read: "Cache | None" = None
    """Another cache, whose entries `build` gives instead of making them again. Nothing is written to it."""

    def path(self, kind: str, key: str) -> Path:
        return self.root / kind / key

    def has(self, kind: str, key: str) -> bool:
        folder = self.path(kind, key)
        try:
            return all(
                (stamp[0] > ALWAYS_CHECKED_BYTES and _stamp(folder / name) == stamp) or _sha256(folder / name) == sha
                for name, (stamp, sha) in read_json(folder / INDEX).items()
            )
        except (FileNotFoundError, ValueError, TypeError, AttributeError):
            return False

    def build(self, kind: str, key: str, make: Callable[[Path], object]) -> Path:
        """The entry's folder. If it is absent, `make` fills an empty folder that then becomes it."""
        folder = self.path(kind, key)
        if self.has(kind, key):
            return folder
        if self.also_read and self.also_read.has(kind, key):
            return self.also_read.path(kind, key)
        self._make(kind, key, make)
        return folder

    def _make(self, kind: str, key: str, make: Callable[[Path], object]) -> None:
        folder = self.path(kind, key)
        with self.lock(kind, key):
            if self.has(kind, key):
                return
            if folder.exists():
                log.warning("A stored file of '%s' is damaged, so it is made again.", kind)
                shutil.rmtree(folder)
            draft = folder.with_name(f".{key}.draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            try:
                make(draft)
                index = {path.relative_to(draft).as_posix(): (_stamp(path), _sha256(path)) for path in _files(draft)}
                (draft / INDEX).write_text(to_json(index))
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    def lock(self, kind: str, key: str) -> FileLock:
        """A lock across processes, which the system releases when its holder dies."""
        return FileLock(self.root / ".locks" / f"{kind}-{key}")

    def content(self, path: Path) -> str:
        """A hash of a file's or folder's bytes. A large file is read again only after it changes."""
        if path.is_dir():
            return digest([(file.relative_to(path).as_posix(), self.content(file)) for file in _files(path)])
        stat = path.stat()
        if stat.st_size < 1 << 20:
            return _sha256(path)
        key = digest(path.resolve(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        folder = self.build("hashes", key, lambda draft: (draft / "sha256").write_text(_sha256(path)))
        return (folder / "sha256").read_text()


class Scratch(Cache):
    """A cache in a temporary folder that no other process sees, so its entries need no lock, draft or checksum."""

    def has(self, kind: str, key: str) -> bool:
        return self.path(kind, key).is_dir()

    def _make(self, kind: str, key: str, make: Callable[[Path], object]) -> None:
        folder = self.path(kind, key)
        folder.mkdir(parents=True)
        try:
            make(folder)
        except BaseException:
            shutil.rmtree(folder)
            raise
