"""Writes files and folders under a temporary name first, so that a kill or a full disk never leaves half of one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bench.core.errors import UserError

_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/")


@contextmanager
def new_file(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file to write, which replaces `path` once it is whole. Readers see the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=mode)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


@contextmanager
def private_file(path: Path) -> Iterator[BinaryIO]:
    """An output that the user named, which only they can read. Links are followed, and streams are never replaced."""
    try:
        stream = str(path).startswith(_STREAMS) or (path.exists() and not path.is_file())
        with path.open("ab") if stream else new_file(path.resolve(), 0o600) as file:
            yield file
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}.", "Name another file.") from None


def check_empty(folder: Path) -> None:
    if folder.is_file() or any(folder.glob("*")):
        raise UserError(f"{folder} exists and is not an empty folder.", "Name a new or empty folder.")


@contextmanager
def new_folder(folder: Path, first: str = "") -> Iterator[Path]:
    """A draft whose content moves into a new or empty folder once it is whole, the file `first` before the rest."""
    folder = folder.expanduser()
    check_empty(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.resolve(), prefix=".draft") as draft:
        yield Path(draft)
        for path in sorted(Path(draft).iterdir(), key=lambda path: path.name != first):
            path.rename(folder / path.name)


def link_or_copy(file: Path, to: Path) -> None:
    """A hard link where the file system has them, so that the file takes its space once. Never write to either."""
    try:
        to.hardlink_to(file)
    except OSError:
        shutil.copyfile(file, to)


def write_atomically(path: Path, text: str) -> None:
    with new_file(path) as file:
        file.write(text.encode())
