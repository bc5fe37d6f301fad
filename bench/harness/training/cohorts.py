"""Builds a task's cohort once and maps it from the cache."""

import shutil
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from bench.core import versions
from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.core.records import Source
from bench.core.registry import Entry
from bench.core.task import TaskCard, TaskOptions
from bench.core.traits import Traits
from bench.harness.store.folder import Store
from bench.records import read
from bench.text import rules_key
from bench.utils.cache import Cache, digest, read_json, to_json

if TYPE_CHECKING:
    import pyarrow as pa

TABLES = ("steps", "examples", "visits")


def content_of(option: str, path: Path | None, cache: Cache) -> str | None:
    """The content hash of the file that an option names."""
    if path is not None and not path.exists():
        raise UserError(f"{path} does not exist.", f"Check the path given to {option}.")
    return None if path is None else cache.content(path)


def cohort_key(cache: Cache, task: Entry[TaskCard], source: Source, options: TaskOptions) -> str:
    if options.split_file and not task.card.split_file:
        raise UserError(
            f"The task '{task.card.name}' does not follow --split-file.",
            "Leave it out. Your own labels can have a column named split.",
        )
    return digest(
        versions.COHORT,
        versions.TEXT,
        rules_key(),
        task.card.name,
        task.source_hash(),
        source.key(cache),
        replace(options, terminology=None, split_file=None),
        content_of("--terminology", options.terminology, cache),
        content_of("--split-file", options.split_file, cache),
    )


def check_unchanged(cache: Cache, task: Entry[TaskCard], source: Source, options: TaskOptions, key: str) -> None:
    """What was made from an edited file must not be stored under the key of the file as it was."""
    if cohort_key(cache, task, source, options) != key:
        raise UserError(f"The data, terminology or code of '{task.card.name}' changed during the run.", "Run it again.")


def _save(cohort: Cohort, cache: Cache, folder: Path) -> None:
    import pyarrow as pa

    for name in TABLES:
        table = getattr(cohort, name).combine_chunks()
        with pa.ipc.new_file(folder / f"{name}.arrow", table.schema) as file:
            file.write_table(table)
    rest = {field.name: getattr(cohort, field.name) for field in fields(cohort) if field.name not in TABLES}
    rest["notes"] = cohort.notes and cohort.notes.relative_to(cache.root)
    (folder / "cohort.json").write_text(to_json(rest))


def _map(file: Path) -> "pa.Table":
    import pyarrow as pa

    return pa.ipc.open_file(pa.memory_map(str(file))).read_all()


def _load(cache: Cache, folder: Path) -> Cohort:
    rest = read_json(folder / "cohort.json")
    rest |= {name: tuple(value) for name, value in rest.items() if isinstance(value, list)}
    rest |= {"traits": Traits(**rest["traits"]), "notes": rest["notes"] and cache.root / rest["notes"]}
    return Cohort(**{name: _map(folder / f"{name}.arrow") for name in TABLES}, **rest)


def prepare(store: Store, task: Entry[TaskCard], source: Source, options: TaskOptions, key: str = "") -> Cohort:
    """A run gives the `key` that it began with, so that all its jobs read one cohort whatever is edited meanwhile."""
    cache = store.cache
    key = key or cohort_key(cache, task, source, options)

    def make(folder: Path) -> None:
        _save(task.load()().build(read(source, cache), options), cache, folder)
        check_unchanged(cache, task, source, options, key)

    cohort = _load(cache, cache.build("cohorts", key, make))
    if cohort.notes is None or cache.has(*cohort.notes.relative_to(cache.root).parts[:2]):
        return cohort
    shutil.rmtree(cache.path("cohorts", key), ignore_errors=True)  # building it again brings its notes back
    return _load(cache, cache.build("cohorts", key, make))
