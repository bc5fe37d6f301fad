"""Finds a dataset's files by name, in any letter case, compressed or not."""

import gzip
import re
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path

from bench.core.errors import UserError

_TABLE = re.compile(r"(.+)\.(?:csv|tsv|txt)(?:\.gz)?")


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def find_tables(folders: Iterable[Path], names: Collection[str]) -> dict[str, Path]:
    """The file of each table in these folders. Of a file and its own archive, the archive: it has a checksum."""
    found: dict[str, Path] = {}
    for file in sorted(file for folder in folders for file in folder.iterdir()):
        match = _TABLE.fullmatch(file.name.lower())
        if match and match[1] in names and file.is_file():
            earlier = found.get(match[1])
            if earlier and earlier != file.with_suffix(""):
                raise UserError(f"Both {earlier} and {file} hold the table '{match[1]}'.", "Move one of them away.")
            found[match[1]] = file
    return found


def opening(path: Path) -> bytes:
    """A file's first bytes in lower case. A damaged file has none here, and gets its message when it is read."""
    try:
        with gzip.open(path) if is_gzip(path) else path.open("rb") as file:
            return file.read(2048).lower()
    except (OSError, EOFError, zlib.error):
        return b""
