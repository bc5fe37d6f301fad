"""Which patient ids are one person."""

from pathlib import Path

import pyarrow as pa

from bench.core.records import Records


def people_of(records: Records, notes: Path, ids: pa.ChunkedArray) -> pa.ChunkedArray:
    return ids
