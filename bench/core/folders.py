"""Folders that a user asks for."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.core.errors import UserError


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A draft that becomes the folder once it is whole. Nothing of the user's is ever overwritten."""
    if folder.is_file() or any(folder.glob("*")):
        raise UserError(f"{folder} is not an empty folder.", "Name a new folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        yield draft
        draft.replace(folder.resolve())
