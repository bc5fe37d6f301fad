"""Pairs tasks with the data that they run on."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from bench.core import versions
from bench.core.errors import UserError
from bench.core.records import ReadOptions, Source
from bench.core.registry import TASKS, Entry
from bench.core.task import TaskCard
from bench.records import read, recognise
from bench.utils.cache import Cache
from bench.utils.serialise import digest

SYNTHETIC_FORMATS = ("mimic3", "mimic4", "n2c2", "tables")
DEFAULT_FORMATS = ("mimic3", "n2c2")
"""What `--task all` runs on without `--data`."""
DEFAULT_PATIENTS = {"mimic3": 1400}
"""More than `synth` writes by default, so that the tenth that is tested can tell models apart."""


def _synthetic(kind: str, cache: Cache) -> Source:
    patients = DEFAULT_PATIENTS.get(kind)

    def write(folder: Path) -> None:
        import_module("bench.records.synthetic").write(folder / kind, kind, patients)

    return recognise([cache.build("synthetic", digest(versions.SYNTHETIC, kind, patients), write) / kind])[0]


def _reads(task: TaskCard, source: Source, cache: Cache) -> bool:
    return task.reads(source.kind, read(source, cache).tables if task.needs else ())


def _tasks_for(sources: Sequence[Source], cache: Cache, main: bool) -> list[Entry[TaskCard]]:
    entries = (entry for entry in TASKS.all().values() if entry.card.main == main)
    return [entry for entry in entries if any(_reads(entry.card, source, cache) for source in sources)]


def _names(entries: Sequence[Entry[TaskCard]]) -> str:
    return ", ".join(entry.card.name for entry in entries)


def source_for(task: TaskCard, data: Sequence[Path] | None, options: ReadOptions, cache: Cache) -> Source:
    """The given source that the task reads; without any, the synthetic hospital."""
    if not data:
        kinds = [kind for kind in task.sources[:1] or SYNTHETIC_FORMATS if kind in SYNTHETIC_FORMATS]
        for source in (_synthetic(kind, cache) for kind in kinds):
            if _reads(task, source, cache):
                return source
        raise UserError(f"The task '{task.name}' has no synthetic data.", "Give its data with --data.")
    sources = recognise(data, options)
    fitting = [source for source in sources if _reads(task, source, cache)]
    if not fitting:
        held = " and ".join(source.kind for source in sources)
        others = _names(_tasks_for(sources, cache, main=True) or _tasks_for(sources, cache, main=False))
        raise UserError(
            f"The task '{task.name}' reads {task.data}, and --data holds {held}.",
            f"Give other data, or choose among the tasks {others}.",
        )
    if len(fitting) > 1:
        held = " and ".join(source.kind for source in fitting)
        raise UserError(f"The task '{task.name}' could read both {held}.", "Give --data one of them in each run.")
    return fitting[0]


def supported_tasks(data: Sequence[Path] | None, options: ReadOptions, cache: Cache) -> list[Entry[TaskCard]]:
    """Every main task that reads the data."""
    sources = recognise(data, options) if data else [_synthetic(kind, cache) for kind in DEFAULT_FORMATS]
    if not (main := _tasks_for(sources, cache, main=True)):
        raise UserError(
            f"No task of `--task all` reads {' and '.join(source.kind for source in sources)} data.",
            f"Name some of the tasks {_names(_tasks_for(sources, cache, main=False))}, or an outcome's TOML file.",
        )
    return main
