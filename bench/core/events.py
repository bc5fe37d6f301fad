"""A cohort's structured data: values and codes, each with the time at which it became known."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.core.records import Records

FILE = "events.parquet"
VALUE_MARK = "//"
"""The code `stage//ii` is one value of `stage`, as in MEDS."""
SORTED_AT_ONCE = 4_000_000
"""Rows in one sort. DuckDB runs out of memory if it is given a whole hospital's."""

_PATIENT_RANGES = """
SELECT min(patient_id), max(patient_id)
FROM (SELECT patient_id, sum(count(*)) OVER (ORDER BY patient_id) // ? AS part FROM ({rows}) GROUP BY patient_id)
GROUP BY part ORDER BY part
"""


@dataclass(frozen=True)
class Events:
    """How to make the one table that all of a source's tasks and folds share. It is made only when a model reads it.

    Its rows are sorted by these columns:
        patient_id string,
        visit_id string (null, unless the row has no time and holds for that visit alone),
        code string (in lower case),
        known timestamp[us] (when it became known; null for a baseline value),
        number float64 (null for a plain code).

    Read it through `bench.core.histories.histories_of`, which gives each example only what it may know.
    """

    tables: tuple[str, ...]
    """The source's tables that `query` reads."""
    query: str
    key: str
    """A hash of all that decides the table."""
    file: Callable[[], Path]
    """Gives the table's Parquet file."""
    columns: tuple[str, ...] = ()
    """The columns of the source's `features`. Each is a code, or the first part of codes."""
    withheld: tuple[str, ...] = ()
    """Codes, or their first parts, that no example reads."""
    curated: bool = False
    """Whether NoteRisk itself chose the codes. The leak check then spares a run the time of converting them."""


def events_file(records: Records, tables: tuple[str, ...], query: str, key: str) -> Path:
    """Convert and sort a source's events into its cache, unless that has been done. See `Events` for the arguments."""

    def write(folder: Path) -> None:
        import pyarrow.parquet as pq

        with records.connect(*tables) as database:
            rows = " UNION ALL ".join(f"SELECT patient_id FROM {table}" for table in tables)
            ranges = database.execute(_PATIENT_RANGES.format(rows=rows), [SORTED_AT_ONCE]).fetchall()
            schema = database.sql(query).limit(0).to_arrow_table().schema
            with pq.ParquetWriter(folder / FILE, schema) as file:
                for ends in ranges:
                    part = database.sql(f"FROM ({query}) WHERE patient_id BETWEEN ? AND ?", params=list(ends))
                    file.write_table(part.to_arrow_table())

    return records.cache.build("events", key, write) / FILE
