"""The user's table `events`, with a row for each code or value, as the records' table of that name."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from bench.records.converted import write_findings
from bench.records.io import limits
from bench.records.io.table import RawTable, RowBatch
from bench.records.io.times import TimeReader
from bench.records.io.words import trimmed
from bench.records.sources.custom.cells import refuse_mixed_units, text_and_number
from bench.records.sources.custom.staging import row_keys, staged, write_values
from bench.records.sources.labels import BASELINE_EVENTS

LOST_TIME = "events with no time, of a code whose other events have one"
_PLACED = "(time NOTNULL OR name NOT IN (SELECT name FROM cells WHERE time NOTNULL))"
"""An event whose time was lost could be from after the outcome, so only a code that never has a time is baseline."""


def _codes(batch: RowBatch, name: str) -> pa.Array:
    """Codes in lower case with single spaces. NA is not missing here, since it stands for sodium."""
    return pc.replace_substring_regex(pc.utf8_lower(trimmed(pc.utf8_normalize(batch[name], "NFKC"))), r"\s+", " ")


def _cells(table: RawTable, times: TimeReader, by_visit: bool) -> Iterator[pa.Table]:
    for batch in table.batches(["patient_id", "visit_id", "time", "code", "value"], limits.VALUES):
        codes = batch.map_distinct("code", _codes)
        batch.refuse("code", codes.is_null(), "the code is missing", "Fill it in, or remove the row.")
        values = text_and_number(batch.stored("value"), table)
        yield pa.table(row_keys(batch, times, by_visit) | values | {"name": codes})


def write_events(database: DuckDBPyConnection, table: RawTable, times: TimeReader, path: Path, by_visit: bool) -> None:
    """Write the table `events`. `by_visit` says whether any example can have a visit."""
    with staged(database, table, _cells(table, times, by_visit), path):
        refuse_mixed_units(database, table, lambda _: "value")
        counts = f"SELECT count(*), count(*) FILTER (NOT {_PLACED}) FROM cells WHERE time ISNULL"
        [(untimed, lost)] = database.sql(counts).fetchall()
        write_values(database, path, _PLACED if lost else "true")
    remarks = [BASELINE_EVENTS] * (untimed > lost)
    if table.others:
        titles = ", ".join(f"'{table.title(name)}'" for name in table.others)
        hint = "" if "value" in table else " If one holds their values, name it with --column value=YOURS."
        remarks.append(f"These columns of the events are not read: {titles}.{hint}")
    write_findings(path, {LOST_TIME: lost}, remarks)
