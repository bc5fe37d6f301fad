"""Leaves rows out of a cohort by rules in SQL. A row keeps the first reason that it is given."""

from duckdb import DuckDBPyConnection


def exclude(database: DuckDBPyConnection, table: str, reason: str, condition: str) -> int:
    """Set the `reason` of the table's remaining rows that meet the condition, and return their number."""
    update = f"UPDATE {table} SET reason = ? WHERE reason IS NULL AND ({condition})"
    return int(database.execute(update, [reason]).fetchall()[0][0])
