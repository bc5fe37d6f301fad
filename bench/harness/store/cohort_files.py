"""A cohort among the store's results, with its inputs, so that `export` can fit a row again when the data has gone."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.core.cohort import Cohort
from bench.core.events import FILE, Events
from bench.core.traits import Traits
from bench.harness.store.folder import Store, stored
from bench.utils.atomic import link_or_copy
from bench.utils.serialise import read_json, to_json, typed

COHORTS, NOTES, EVENTS = "cohorts", "notes", "events"


def save_cohort(store: Store, cohort: Cohort, folder: Path) -> None:
    """An Arrow file for each table, and JSON for the rest. The notes are kept once for all cohorts that read them."""
    import pyarrow as pa

    rest: dict[str, Any] = dict(vars(cohort))
    if notes := cohort.notes:
        rest["notes"] = store.cache.content(notes)
        store.results.build(NOTES, rest["notes"], lambda kept: link_or_copy(notes, kept / "notes.parquet"))
    if cohort.events:
        rest["events"] = {name: value for name, value in vars(cohort.events).items() if name != "file"}
    for name, value in vars(cohort).items():
        if isinstance(value, pa.Table):
            with pa.ipc.new_file(folder / f"{name}.arrow", value.schema) as file:
                file.write_table(rest.pop(name).combine_chunks())
    (folder / "cohort.json").write_text(to_json(rest))


def notes_key(store: Store, key: str) -> str | None:
    found: str | None = read_json(store.results.path(COHORTS, key) / "cohort.json")["notes"]
    return found


def kept_events(store: Store, events: Events) -> Events:
    """These events, with a `file` that is kept among the results, once for all cohorts, when it is first read."""

    def keep(folder: Path) -> None:
        link_or_copy(events.file(), folder / FILE)

    return replace(events, file=lambda: store.results.build(EVENTS, events.key, keep) / FILE)


def has_cohort(store: Store, key: str) -> bool:
    return store.results.has(COHORTS, key) and (not (notes := notes_key(store, key)) or store.results.has(NOTES, notes))


def load_cohort(store: Store, key: str) -> Cohort:
    """Read what `save_cohort` wrote. The tables are mapped from disk, and not copied into memory."""
    import pyarrow as pa

    folder = store.results.path(COHORTS, key)
    rest: dict[str, Any] = read_json(folder / "cohort.json")
    rest |= {name: tuple(value) for name, value in rest.items() if isinstance(value, list)}
    rest["traits"] = typed(rest["traits"], Traits)
    rest["notes"] = rest["notes"] and store.results.path(NOTES, rest["notes"]) / "notes.parquet"
    if events := rest.get("events"):
        described: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in events.items()
        }
        rest["events"] = Events(**described, file=lambda: stored(store.results, EVENTS, events["key"]) / FILE)
    tables = {file.stem: pa.ipc.open_file(pa.memory_map(str(file))).read_all() for file in folder.glob("*.arrow")}
    return Cohort(**tables, **rest)
