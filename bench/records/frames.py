"""Turns what a Python caller gives as data (paths, DataFrames, or a mapping of tables) into paths."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from bench.core.errors import UserError, unknown_name
from bench.core.records import ReadOptions
from bench.records.io.files import format_of, is_gzip, plain_name
from bench.records.sources.custom import ROLES, role_named
from bench.utils.atomic import private_file
from bench.utils.serialise import digest


class Frame(Protocol):
    """A pandas DataFrame, an Arrow table, or any other table that Arrow can read, such as one of Polars."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


PathOrFrame = str | PathLike[str] | Frame
Data = PathOrFrame | Mapping[str, PathOrFrame] | Sequence[PathOrFrame]

DATASET = "frames"
"""The name of a dataset that is given as frames."""


@cache
def _temporary() -> TemporaryDirectory[str]:
    """A private folder that is removed when the process ends."""
    return TemporaryDirectory(prefix="noterisk-")


def _place(folder: Path | None, key: str, dataset: str, name: str) -> Path:
    keyed = (folder or Path(_temporary().name)) / key
    keyed.mkdir(0o700, parents=True, exist_ok=True)
    (keyed / dataset).mkdir(exist_ok=True)
    return keyed / dataset / name


def as_path(table: PathOrFrame, folder: Path | None = None, name: str = "table") -> Path:
    """A path as it is, or a frame as the file `NAME.parquet`, in a private subfolder that is named by its content."""
    if isinstance(table, str | PathLike):
        return Path(table).expanduser()
    from bench.records.io.frame import parquet_bytes

    content = parquet_bytes(table, name)
    path = _place(folder, hashlib.sha256(content).hexdigest()[:24], DATASET, f"{name}.parquet")
    if not path.is_file():
        with private_file(path) as file:
            file.write(content)
    return path


def _as_role(table: PathOrFrame, folder: Path | None, name: str) -> Path:
    """A path whose name says which table it is. A file with another name gets a link."""
    if (role := role_named(name)) is None:
        raise unknown_name("table", name, ROLES)
    file = as_path(table, folder, role).absolute()
    if not file.is_file():
        raise UserError(f"{file} is not a file.", f"Give a file or a DataFrame as '{name}'.")
    if format_of(file) and role_named(plain_name(file).stem) == role:
        return file
    suffix = (plain_name(file).suffix if format_of(file) else ".csv") + ".gz" * is_gzip(file)
    link = _place(folder, digest(file), file.parent.name, role + suffix)
    with suppress(FileExistsError):
        link.symlink_to(file)
    return link


def as_paths(data: Data, folder: Path | None = None, options: ReadOptions | None = None) -> list[Path]:
    """The paths that `recognise`, and so a run, takes for this data.

    Args:
        data: A path; a frame of notes; a mapping such as `{"notes": frame, "labels": "y.csv"}`; or a sequence of paths
            and frames, in which frames are told apart by their columns.
        folder: Where frames are written, as Parquet. By default it is a temporary one that lasts as long as Python.
        options: The user's column names, by which the frames of a sequence are told apart.

    Returns:
        A path for each table or path given. Equal frames give equal paths.
    """
    if isinstance(data, Mapping):
        return [_as_role(table, folder, str(name)) for name, table in data.items()]
    if isinstance(data, str) or not isinstance(data, Sequence):
        return [as_path(data, folder, "notes")]
    paths = [as_path(item, folder) for item in data]
    frames = [place for place, item in enumerate(data) if not isinstance(item, str | PathLike)]
    if frames:
        from bench.records.sources.custom.roles import roles_by_columns

        roles = (
            roles_by_columns([paths[place] for place in frames], options or ReadOptions()) if paths[1:] else ["notes"]
        )
        for place, role in zip(frames, roles, strict=True):
            paths[place] = _as_role(paths[place], folder, role)
    return paths
