"""Tables as people save them. This package is the one place that knows how files, headers, cells and times vary.

`files`, `header` and `delimited` need only the standard library. `table` streams any format as batches of text, `cells`
and `times` turn that text into values. No message quotes a cell.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bench.core.records import ReadOptions

if TYPE_CHECKING:
    import pyarrow as pa


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), options: ReadOptions | None = None
) -> pa.Table:
    """The named columns of a table that fits in memory, as trimmed strings. Empty cells and absent columns are null."""
    import pyarrow as pa

    from bench.records.saved.cells import trimmed
    from bench.records.saved.header import Wanted
    from bench.records.saved.table import open_table

    names = [*required, *optional]
    cells = open_table(path, Wanted(tuple(required), tuple(optional), options or ReadOptions())).whole(names)
    return pa.table({name: trimmed(cells[name]) for name in names})
