"""Ids must match across the user's tables. Those that differ only in how a program saved them are refused."""

from collections.abc import Mapping

from duckdb import DuckDBPyConnection

from bench.core.errors import UserError

_SAVED_FORMS = {
    "a decimal point, as in 7.0 for 7": r"regexp_replace({}, '^([+-]?\d+)[.,]0+$', '\1')",
    "a thousands separator": r"if(regexp_full_match({0}, '\d{{1,3}}([,.\x27\pZ]\d{{3}})+'), regexp_replace({0}, '\D', '', 'g'), {0})",  # noqa: E501
    "quotes, spaces or invisible characters": r"""regexp_replace({}, '^=|["\x27\pZ\pC]', '', 'g')""",
    "leading zeros, as in 7 for 007": r"regexp_replace({}, '^0+(.)', '\1')",
    "letter case": "lower({})",
}
"""Each way in which programs alter an id, with the SQL that undoes it. Each is applied on top of those before it."""


def refuse_respelled_ids(database: DuckDBPyConnection, column: str, places: Mapping[str, str]) -> None:
    """Stop if an id is another one respelled. `places` has each view to compare, with its file and column.

    7.0 beside 7 is always one id. But 007 and 7, or A1 and a1, are two ids wherever a table that has either has both.
    """
    views = list(places)
    listed = " UNION ALL ".join(
        f"SELECT {column} AS id, {place} AS place FROM {view}" for place, view in enumerate(views)
    )
    if database.sql(f"SELECT min(id) < max(id) FROM ({listed})").fetchall() != [(True,)]:
        return
    database.execute(
        "CREATE OR REPLACE TEMP TABLE spellings AS SELECT id, id AS simplified, bit_or(1 << place) AS tables"
        f" FROM ({listed}) WHERE id IS NOT NULL GROUP BY id"
    )
    for step, (cause, simplify) in enumerate(_SAVED_FORMS.items()):
        database.execute(f"UPDATE spellings SET simplified = {simplify.format('simplified')}")
        clash = "count(*) > 1" if step == 0 else "bit_or(tables) <> bit_and(tables)"
        [(count, tables)] = database.sql(
            "SELECT count(*), bit_or(tables)"
            f" FROM (SELECT bit_or(tables) AS tables FROM spellings GROUP BY simplified HAVING {clash})"
        ).fetchall()
        if count:
            named = dict.fromkeys(places[view] for place, view in enumerate(views) if tables >> place & 1)
            raise UserError(
                f"{' and '.join(named)}: ids that should match differ only by {cause} ({count:,} of them).",
                "Export the tables again with the ids as text, so that each id is written in one way.",
            )


def count_unlabelled(database: DuckDBPyConnection, view: str, counted: str = "*") -> int:
    """How many rows of a view, or distinct values, belong to patients who are not in the view `examples`."""
    [(count,)] = database.sql(f"SELECT count({counted}) FROM {view} ANTI JOIN examples USING (patient_id)").fetchall()
    return int(count)
