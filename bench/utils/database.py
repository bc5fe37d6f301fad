"""DuckDB, set up for private data."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from bench.utils.cache import Cache

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def _start(spill: str) -> DuckDBPyConnection:
    import duckdb

    return duckdb.connect(
        config={"temp_directory": spill, "memory_limit": "3GB", "autoinstall_known_extensions": False}
    )


@dataclass(frozen=True)
class _Engine:
    """A running DuckDB that holds several databases."""

    root: DuckDBPyConnection
    databases: dict[str, DuckDBPyConnection] = field(default_factory=dict)

    def new_database(self) -> DuckDBPyConnection:
        name = f"db_{uuid.uuid4().hex}"
        database = self.databases[name] = self.root.cursor()
        database.execute(f"ATTACH ':memory:' AS {name}; USE {name}")
        return database

    def empty(self) -> None:
        while self.databases:
            name, database = self.databases.popitem()
            database.close()
            self.root.execute(f"DETACH {name}")


_in_use = ContextVar[_Engine | None]("engine", default=None)
_idle: list[_Engine] = []


def connect(cache: Cache | None = None) -> DuckDBPyConnection:
    """A database that neither prints nor downloads. It spills to disk inside the private cache, or not at all."""
    if engine := _in_use.get():
        database = engine.new_database()
    elif cache:
        (cache.root / ".spill").mkdir(parents=True, exist_ok=True)
        database = _start(str(cache.root / ".spill" / uuid.uuid4().hex))
    else:
        database = _start("")
    database.execute("SET enable_progress_bar = false")
    return database


@contextmanager
def shared_engine(spill: Path) -> Iterator[None]:
    """Makes `connect` take 1 ms in place of 20, by keeping one DuckDB running from use to use.

    Its databases are dropped when the context ends. `spill` is a private folder that does not exist yet.
    """
    try:
        engine = _idle.pop()
    except IndexError:
        engine = _Engine(_start(""))
        engine.root.execute("SET enable_external_file_cache = false")  # it would keep notes in memory
    engine.root.execute("SET temp_directory = ?", [str(spill)])
    token = _in_use.set(engine)
    try:
        yield
    except BaseException:
        engine.root.close()
        raise
    finally:
        _in_use.reset(token)
    engine.empty()
    if spill.exists():  # an engine that has spilled cannot move to another folder
        engine.root.close()
    else:
        _idle.append(engine)
