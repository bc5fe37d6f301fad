"""Which notes `--exclude-category` withholds, in every task."""

from duckdb import DuckDBPyConnection

from bench.core.errors import UserError
from bench.core.records import Source
from bench.core.task import TaskOptions
from bench.utils.names import in_category

NOT_WITHHELD = "coalesce(category, '') NOT IN (SELECT unnest($withheld::VARCHAR[]))"
"""SQL, as a join: one name may stand for thousands of MEDS codes."""


def withheld_categories(database: DuckDBPyConnection, source: Source, options: TaskOptions) -> list[str]:
    """The categories of the view `notes` that are excluded, or lie below one that is. A misspelt one is refused."""
    if not options.exclude_categories:
        return []
    categories = sorted(name for (name,) in database.sql("SELECT DISTINCT category FROM notes").fetchall() if name)
    withheld = []
    for name in options.exclude_categories:
        found = [category for category in categories if in_category(category, name)]
        if not found:
            raise UserError(
                f"--exclude-category {name} would withhold nothing: none of the task's notes has that category.",
                _remedy(source, categories),
            )
        withheld += found
    return withheld


def _remedy(source: Source, categories: list[str]) -> str:
    """The categories of a user's own data are its cells, which no message quotes."""
    if source.kind == "tables":
        return "Check its spelling. If the column is not named 'category', name it with --column category=YOURS."
    if source.kind == "meds":
        return "Give the code of an event with text, or its parts before a //."
    return f"Leave it out, or choose from: {', '.join(map(repr, categories))}." if categories else "Leave it out."


def category_remarks(options: TaskOptions) -> list[str]:
    names = ", ".join(sorted(options.exclude_categories))
    return [f"Notes of these categories are withheld: {names}."] if names else []
