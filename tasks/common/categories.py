"""Which notes `--exclude-category` withholds, in every task. Each function reads the view `notes`."""

from collections.abc import Iterable

from duckdb import DuckDBPyConnection

from bench.core.errors import UserError
from bench.core.records import Records, Source
from bench.core.task import TaskOptions
from bench.utils.names import in_category, normalise_name
from bench.utils.serialise import digest

from .events import has_code

NOT_WITHHELD = "coalesce(category, '') NOT IN (SELECT unnest($withheld::VARCHAR[]))"
"""SQL, as a join: one name may stand for thousands of MEDS codes."""


def categories_of(database: DuckDBPyConnection) -> list[str]:
    """The notes' categories. The empty one stands for notes that have none."""
    return sorted(name for (name,) in database.sql("SELECT DISTINCT coalesce(category, '') FROM notes").fetchall())


def matching(categories: Iterable[str], names: Iterable[str]) -> list[str]:
    """The categories that have one of these names, or lie below one that has."""
    return [category for category in categories if category and any(in_category(category, name) for name in names)]


def withheld_categories(database: DuckDBPyConnection, records: Records, options: TaskOptions) -> list[str]:
    """The categories that are excluded.

    In training, a name that matches no note, feature or code is refused as a misspelling. New data may well lack a
    withheld category, but it is refused if such notes could be there under another name.
    """
    if not options.exclude_categories:
        return []
    categories = categories_of(database)
    withheld = matching(categories, options.exclude_categories)
    if options.trained_on:
        _check_like_training(set(categories) - set(withheld), any(categories), options)
        return withheld
    for name in options.exclude_categories:
        if not matching(withheld, [name]) and not has_code(records, options, name):
            raise UserError(
                f"--exclude-category {name} would withhold nothing: none of the task's notes has that category.",
                _remedy(records.source, list(filter(None, categories))),
            )
    return withheld


def category_digests(categories: Iterable[str], options: TaskOptions) -> tuple[str, ...]:
    """What a run stores of its categories. MEDS codes count only to the depth at which any is withheld."""
    depth = max(name.count("//") for name in options.exclude_categories) + 1
    return tuple(sorted({digest(normalise_name(category).split("//")[:depth]) for category in categories}))


def _check_like_training(read: set[str], any_category: bool, options: TaskOptions) -> None:
    assert options.trained_on
    withheld = f"The model was trained with these categories withheld: {', '.join(options.exclude_categories)}."
    seen = options.trained_on.categories
    if read and not any_category and seen != category_digests([""], options):
        raise UserError(
            f"{withheld} These notes have no categories, so they cannot be withheld here.",
            "Add the column 'category', or name yours with --column category=YOURS.",
        )
    if seen is not None and (unseen := set(category_digests(read, options)) - set(seen)):
        raise UserError(
            f"{withheld} These notes have categories that its training notes lacked ({len(unseen):,}, counting an"
            " empty one), and those could be the same notes under another name.",
            "Give each note a category of the training data, or remove it.",
        )


def _remedy(source: Source, categories: list[str]) -> str:
    """The categories of a user's own data are its cells, which no message quotes."""
    if source.kind == "meds":
        return "Give the code of an event with text, or its parts before a //."
    if source.kind not in ("mimic3", "mimic4", "n2c2", "codiesp", "tcga"):
        return "Check its spelling. If the column is not named 'category', name it with --column category=YOURS."
    return f"Leave it out, or choose from: {', '.join(map(repr, categories))}." if categories else "Leave it out."
