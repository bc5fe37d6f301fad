"""DuckDB, set up for private data."""

from __future__ import annotations

import uuid
from typing import TYPE_CHECKING

from bench.utils.cache import Cache

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def connect(cache: Cache | None = None) -> DuckDBPyConnection:
    """A database that neither prints nor downloads. It spills to disk inside the private cache, or not at all."""
    import duckdb

    spill = ""
    if cache:
        (cache.root / ".spill").mkdir(parents=True, exist_ok=True)
        spill = str(cache.root / ".spill" / uuid.uuid4().hex)
    database = duckdb.connect(
        config={"temp_directory": spill, "memory_limit": "3GB", "autoinstall_known_extensions": False}
    )
    database.execute("SET enable_progress_bar = false")
    return database
