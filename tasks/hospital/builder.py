"""The working database of one cohort, and the tally of what its rules remove."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.core import versions
from bench.core.records import Records
from bench.core.task import TaskOptions
from bench.utils.serialise import digest

from ..common.exclusion import exclude


@dataclass(frozen=True)
class CohortBuilder:
    """Applies the rules of a hospital-acquired outcome in SQL.

    Its table `admissions` has a row for each visit, whose `reason` is null until a rule excludes it.
    """

    records: Records
    options: TaskOptions
    database: DuckDBPyConnection
    tables: Mapping[str, Collection[int] | None]
    """The source's tables that are read, each with the items that were chosen of it, if any."""
    flow: dict[str, int] = field(default_factory=dict)
    row_counts: dict[str, int] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    @property
    def strict(self) -> bool:
        return self.options.protocol == "strict"

    def run(self, sql: str) -> None:
        self.database.execute(sql)

    def table(self, sql: str) -> pa.Table:
        return self.database.sql(sql).to_arrow_table()

    def number(self, sql: str) -> int:
        return int(self.database.execute(sql).fetchall()[0][0])

    def exclude(self, reason: str, condition: str) -> None:
        """Exclude the remaining admissions that meet an SQL condition."""
        self.flow[reason] = self.flow.get(reason, 0) + exclude(self.database, "admissions", reason, condition)

    def count(self, cause: str, rows: str) -> None:
        """Add to `row_counts` how many rows the SQL `rows`, a FROM and a WHERE clause, selects."""
        if found := self.number(f"SELECT count(*) {rows}"):
            self.row_counts[cause] = found

    def add_column(self, column: str, kind: str, values: str) -> None:
        """Give `admissions` a column from a query of `visit_id` and `value`."""
        self.run(f"ALTER TABLE admissions ADD COLUMN IF NOT EXISTS {column} {kind}")
        self.run(
            f"UPDATE admissions SET {column} = new.value FROM ({values}) new WHERE admissions.visit_id = new.visit_id"
        )

    def content_keys(self, tables: Iterable[str]) -> list[str | None]:
        """A cache key for the content of each of these tables."""
        present = self.records.tables
        return [self.records.parquet(t, self.tables.get(t)).parent.name if t in present else None for t in tables]

    def cached_view(self, name: str, sql: str, tables: Iterable[str]) -> None:
        """Make a view of a query over the source's tables, and cache its rows for the other outcomes."""
        key = digest(versions.COHORT, sql, self.content_keys(tables))
        folder = self.records.cache.build(
            name, key, lambda draft: self.database.sql(sql).write_parquet(str(draft / "rows.parquet"))
        )
        self.database.read_parquet(str(folder / "rows.parquet")).create_view(name)
