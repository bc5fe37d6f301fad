"""The user's own tables: notes, labels, patients, features and events, as a folder, files or a workbook's sheets."""

import re
from collections.abc import Mapping
from pathlib import Path

from bench.core import versions
from bench.core.errors import UserError
from bench.core.records import ReadOptions, Records, Source
from bench.records.converted import converted
from bench.records.io.files import format_of, plain_name, sheet_names
from bench.utils.cache import Cache
from bench.utils.names import normalise_name
from bench.utils.serialise import digest, read_json

STRUCTURED = ("features", "events")
INPUTS = ("notes", *STRUCTURED)
ROLES = ("notes", "labels", "patients", *STRUCTURED)
FEATURE_COLUMNS = "columns.json"
"""The file, beside the converted tables, that holds what `Records.features` gives."""


def role_named(name: str) -> str | None:
    """The table that a file's name stands for, as `Note` does for `notes`."""
    if name.startswith("."):
        return None
    return next((role for role in ROLES if normalise_name(name) in (role, role.removesuffix("s"))), None)


def _roles_of(file: Path) -> list[str]:
    """What a file is named for, by its sheets or else by its own name."""
    named = role_named(plain_name(file).stem)
    sheets = sheet_names(file) if format_of(file) == "workbook" else []
    if any(role in map(normalise_name, sheets) and named in (None, role) for role in INPUTS):
        return [role for role in ROLES if role in map(normalise_name, sheets)]
    return [named] if named else []


def _in_folder(folder: Path) -> dict[str, Path]:
    files = [file for file in sorted(folder.iterdir()) if format_of(file) and role_named(plain_name(file).stem)]
    if not any(role_named(plain_name(file).stem) == "labels" for file in files):
        files = [file for file in files if plain_name(file).suffix != ".txt"]  # a lone notes.txt is somebody's remarks
    if all(role_named(plain_name(file).stem) == "patients" for file in files):
        return {}
    found: dict[str, Path] = {}
    for file in files:
        for role in _roles_of(file):
            if found.setdefault(role, file) != file:
                raise UserError(
                    f"{folder} has both {found[role].name} and {file.name}.", f"Keep one table of {role} in the folder."
                )
    return found


def recognise(path: Path) -> Source | None:
    """A single file holds notes, unless its name says otherwise."""
    if path.is_dir():
        files = _in_folder(path)
        return Source("tables", path.name, files) if files else None
    if format_of(path) is None:
        return None
    stem = plain_name(path).stem
    roles = _roles_of(path) or ["labels" if re.search("(?<![a-z])labels?(?![a-z])", stem) else "notes"]
    return Source("tables", path.parent.name if role_named(stem) else stem, dict.fromkeys(roles, path))


def _records(source: Source, files: Mapping[str, Path], options: ReadOptions, cache: Cache) -> Records:
    def convert(folder: Path) -> None:
        from bench.records.sources.custom.convert import convert

        convert(files, options, folder, cache)

    names = {role: "subgroups" if role == "patients" else role for role in files}
    # With only structured data, the table of notes is there and empty.
    tables = {*names.values(), *["notes"] * any(role in files for role in STRUCTURED)}
    loaders = converted(source, cache, convert, sorted(tables))
    return Records(
        source,
        cache,
        loaders,
        features=lambda: read_json(loaders["features"](None).with_name(FEATURE_COLUMNS)) if "features" in files else {},
        missing={role: f"{role}.csv" for role in ("labels", "notes") if role not in files},
        origins={names[role]: file.name for role, file in files.items()},
    )


def _with_labels_as_remembered(options: ReadOptions, labels: Path | None) -> ReadOptions:
    if not (options.remembered and labels):
        return options
    from bench.records.sources.custom.roles import with_remembered_labels

    return with_remembered_labels(options, labels)


def read(source: Source, cache: Cache) -> Records:
    """With `--column labels=...`, one table may hold both the notes and their labels."""
    files = dict(source.files)
    options = _with_labels_as_remembered(source.options, files.get("labels") or files.get("notes"))
    both = files.get("notes") or (None if files.keys() & STRUCTURED else files.get("labels"))
    if {"labels", "classes"} & set(options.columns) and both:
        files = {"notes": both, "labels": both} | files
    if not files.keys() & INPUTS:
        raise UserError(
            f"There is no table of notes to go with {next(iter(files.values()))}.",
            "Give --data a folder that also has notes.csv, features.csv or events.csv, or that file as another --data.",
        )
    return _records(source, files, options, cache)


def read_labels(path: Path, options: ReadOptions, cache: Cache) -> Records:
    """A table of labels on its own, with no notes."""
    if not path.is_file():
        raise UserError(f"{path} is not a file.", "Give --labels a table of labels.")
    stem = plain_name(path).stem
    source = Source(
        "labels", path.resolve().parent.name if role_named(stem) else stem, {"labels": path}, options=options
    )
    return _records(source, source.files, _with_labels_as_remembered(options, path), cache)


def read_notes(path: Path, options: ReadOptions, cache: Cache) -> Path:
    """A notes table, or a folder's, as Parquet: `note_id`, the note's first data row from 0, and its `text`."""
    if not path.exists():
        raise UserError(f"{path} does not exist.", "Check the path.")
    file = _in_folder(path).get("notes") if path.is_dir() else path
    if file is None:
        raise UserError(f"{path} has no table of notes.", "Give the notes' file, or a folder with notes.csv.")

    def convert(folder: Path) -> None:
        from bench.records.sources.custom.notes import write_texts

        write_texts(file, options, folder / "notes.parquet", cache)

    key = digest(versions.RECORDS, cache.content(file), file.suffixes, options)
    return cache.build("texts", key, convert) / "notes.parquet"
