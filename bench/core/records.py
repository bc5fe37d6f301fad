"""A source's tables under one schema, as Parquet, queried with DuckDB."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bench.core import versions
from bench.utils.cache import Cache
from bench.utils.choices import check_choices
from bench.utils.database import connect
from bench.utils.serialise import digest, read_json
from bench.utils.time_zones import time_zone

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection

DROPPED, REMARKS, UNUSED_TIMES = ".dropped.json", ".remarks.json", ".unused-times.json"
"""The suffixes of the files, beside a table's Parquet file, that hold what its reader found."""
_IDS = "patient_id VARCHAR, visit_id VARCHAR"
_EVENT = f"{_IDS}, time TIMESTAMP, store_time TIMESTAMP, date_only BOOLEAN, code VARCHAR, number DOUBLE"
SCHEMA = {
    # `note_id` is unique and means nothing else. A note with `date_only` has midnight as its `chart_time`.
    # `category` is trimmed and lower-case. Notes flagged as errors are left out, and counted.
    "notes": f"note_id BIGINT, {_IDS}, chart_time TIMESTAMP, store_time TIMESTAMP, date_only BOOLEAN,"
    " category VARCHAR, text VARCHAR",
    # `kind` is one of `VISIT_KINDS`. `discharge_time` is null while a stay goes on, and `death_time` unless the visit
    # ended in death. `age` is in years at admission; `sex` is F or M. `elective` is null where it is not recorded.
    "visits": f"{_IDS}, admit_time TIMESTAMP, discharge_time TIMESTAMP, death_time TIMESTAMP, age DOUBLE,"
    " sex VARCHAR, race VARCHAR, insurance VARCHAR, admission_type VARCHAR, admission_source VARCHAR,"
    " birth_year INTEGER, kind VARCHAR, elective BOOLEAN, site VARCHAR",
    # `death_time` is that of any death, in hospital or not. A birth of which only the year is known is on 1 January.
    "patients": "patient_id VARCHAR, birth_time TIMESTAMP, sex VARCHAR, race VARCHAR, death_time TIMESTAMP",
    # The periods in which a patient's care is known to be recorded, from `start_time` until just before `end_time`.
    "follow_up": "patient_id VARCHAR, start_time TIMESTAMP, end_time TIMESTAMP",
    # One row: when the data was exported, and the zone of its clock. Either may be unknown.
    "export_info": "time TIMESTAMP, zone VARCHAR",
    # For each code that is selected, the codes of `events` that mean the same or something narrower.
    "descendants": "code VARCHAR, descendant VARCHAR",
    "stays": f"{_IDS}, stay_id VARCHAR, in_time TIMESTAMP, out_time TIMESTAMP, first_unit VARCHAR,"
    " last_unit VARCHAR, first_ward VARCHAR, last_ward VARCHAR",
    # `code` is upper-case, without dots or padding; `version` is 9 or 10.
    "diagnoses": f"{_IDS}, code VARCHAR, version INTEGER",
    "services": f"{_IDS}, time TIMESTAMP, service VARCHAR",
    "labs": f"{_IDS}, item INTEGER, time TIMESTAMP, number DOUBLE",
    "charts": f"{_IDS}, stay_id VARCHAR, item INTEGER, time TIMESTAMP, number DOUBLE, text VARCHAR",
    "outputs": f"{_IDS}, stay_id VARCHAR, item INTEGER, time TIMESTAMP, number DOUBLE",
    # Anything coded, as in MEDS. `store_time` is when it became known, if later than `time`. No time is baseline.
    # A row with no code says only that the table lists the patient.
    "events": _EVENT,
    # The same for values that are only inputs, and define no outcome. A row with a `visit_id` and no time holds for
    # that visit alone.
    "features": _EVENT,
    # Labels that the source itself gives: one row for each example and label. `split` is train, valid, test or null.
    # A null `value` is unknown. A censored outcome has `days`, to the event or to the last follow-up.
    "labels": f"{_IDS}, time TIMESTAMP, split VARCHAR, label VARCHAR, value BOOLEAN, days DOUBLE",
    # A row with a `visit_id` holds for that visit alone.
    "subgroups": f"{_IDS}, name VARCHAR, value VARCHAR",
    # Observations that the source gives in place of text.
    "snapshots": f"{_IDS}, time TIMESTAMP, observations VARCHAR[]",
}
VISIT_KINDS = ("inpatient", "emergency", "outpatient", "other")
DISCHARGE_SUMMARY = "discharge summary"
"""The category that every source gives its discharge summaries."""
ROW_GROUP = 8192
"""Rows to write to Parquet at a time: few enough that long notes fit in memory."""
CLASS_MARK = "="
"""The labels `stage=I` and `stage=II` are two classes of the column `stage`."""
MOST_GROUPS = 50
"""The most classes of a column, and the most groups of a subgroup that the user does not split by."""
VERSION_COLUMNS = ("first_version", "version")
"""Further columns of `notes`, if any has several versions: the `note_id` of its first, and its place among them."""
AGE_BANDS = {"under 45": 45, "45 to 64": 65, "65 to 79": 80, "80 or more": 1000}
"""The subgroups by age: each band's name, and the age at which the next begins."""


def arrow_schema(table: str) -> pa.Schema:
    """The columns of a table of `SCHEMA`, with Arrow's types."""
    import pyarrow as pa

    types = {
        "VARCHAR": pa.string(),
        "VARCHAR[]": pa.list_(pa.string()),
        "BIGINT": pa.int64(),
        "INTEGER": pa.int32(),
        "DOUBLE": pa.float64(),
        "BOOLEAN": pa.bool_(),
        "TIMESTAMP": pa.timestamp("us"),
    }
    return pa.schema({name: types[kind] for name, kind in map(str.split, SCHEMA[table].split(","))})


@dataclass(frozen=True)
class ReadOptions:
    """How to read a user's files.

    Args:
        columns: The user's name for each of our columns, as in `{"text": "body", "labels.time": "index_date"}`.
        date_order: How to read a date such as 01/02/2024. Without it, the other dates of its table must settle that.
        encoding: That of text files.
        time_zone: The hospital's, such as `America/New_York`. Times with a zone are converted to it, and times without
            one are taken to be in it.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: Literal["day-first", "month-first"] | None = None
    encoding: str = "utf-8"
    time_zone: str | None = None
    remembered: ReadOptions | None = None
    """Those of the stored run that is being applied. Its column names are tried after `columns` and may be absent, its
    `date_order` settles only dates that could be read in both orders, and its `time_zone` is the default."""

    def __post_init__(self) -> None:
        check_choices(self)
        if earlier := self.remembered:
            object.__setattr__(self, "time_zone", self.time_zone or earlier.time_zone)
            if not earlier.columns and not earlier.date_order:  # the options then equal the run's, and share its cache
                object.__setattr__(self, "remembered", None)
        if self.time_zone is not None:
            time_zone(self.time_zone)


@dataclass(frozen=True)
class Source:
    """A recognised dataset: its format, and its files or folders by role. Nothing has been read yet."""

    kind: str
    name: str
    files: Mapping[str, Path]
    synthetic: bool = False
    options: ReadOptions = field(default_factory=ReadOptions)

    def key(self, cache: Cache, *roles: str) -> str:
        """A hash of the content of the files with these roles, or of all."""
        contents = {role: cache.content(self.files[role]) for role in roles or self.files}
        return digest(versions.RECORDS, self.kind, contents, self.options)


Selection = Collection[int] | Collection[str]
"""Item numbers of `labs`, `charts` or `outputs`, or codes of `events`, in which a final `*` stands for any ending."""
TableLoader = Callable[[Collection[Any] | None], Path]
"""Converts one table on first use and gives its Parquet file in the cache, with only the `Selection`, if any."""


@dataclass(frozen=True)
class Records:
    """The tables of `SCHEMA` that a source has. `missing` names the file that each absent table would come from."""

    source: Source
    cache: Cache
    tables: Mapping[str, TableLoader]
    missing: Mapping[str, str] = field(default_factory=dict)
    origins: Mapping[str, str] = field(default_factory=dict)
    """The name of the user's file that a table comes from, where messages need it."""
    recognised: Callable[[], Mapping[str, int]] = dict
    """Counts what the reader recognised in a hospital's own export, by kind. `cohort` prints them."""
    inputs: tuple[str, ...] = ("visits", "features", "events")
    """The tables that structured models read, if the source has them, with the quickest to convert first."""
    features: Callable[[], Mapping[str, bool]] = dict
    """Gives the columns of `features`, each a code or the first part of codes, and whether models may learn from it."""

    def parquet(self, table: str, items: Selection | None = None) -> Path:
        return self.tables[table](items)

    def dropped(self, table: str, items: Selection | None = None) -> dict[str, int]:
        """The rows that the reader left out of a table, by cause."""
        return dict(self._beside(table, DROPPED, items))

    def remarks(self, table: str) -> list[str]:
        """What the reader has to say of a table, for every run and its board. It quotes no cell."""
        return list(self._beside(table, REMARKS))

    def unused_times(self, table: str) -> list[str]:
        """The columns that seem to hold times, in a user's table that was read without any."""
        return list(self._beside(table, UNUSED_TIMES))

    def _beside(self, table: str, name: str, items: Selection | None = None) -> Any:
        """A JSON file that the reader wrote beside a table's Parquet file."""
        file = self.parquet(table, items).with_suffix(name) if table in self.tables else None
        return read_json(file) if file and file.is_file() else ()

    def connect(self, *tables: str, **items: Selection) -> DuckDBPyConnection:
        """A DuckDB database with a view of each table, as in `connect("visits", events=["LAB//50912", "ICD9//584*"])`.

        Args:
            tables: The tables of `SCHEMA` that are wanted whole. One that the source lacks is empty.
            items: Tables of which only some rows are converted, each with its `Selection`.

        Returns:
            A new connection, which the caller closes.
        """
        database = connect(self.cache)
        for table in (*tables, *items):
            if table in self.tables:
                database.read_parquet(str(self.parquet(table, items.get(table)))).create_view(table)
            else:
                database.execute(f"CREATE TABLE {table} ({SCHEMA[table]})")
        return database
