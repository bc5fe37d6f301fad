"""The user's table `features`, in which every column is an input, as the records' table of that name."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.core.errors import UserError
from bench.core.events import VALUE_MARK
from bench.records.converted import write_findings
from bench.records.io import limits
from bench.records.io.table import RawTable
from bench.records.io.times import TimeReader
from bench.records.sources.custom import FEATURE_COLUMNS
from bench.records.sources.custom.cells import as_texts, refuse_mixed_units, text_and_number
from bench.records.sources.custom.staging import row_keys, staged, write_values
from bench.records.sources.custom.unusable import TIMES, unusable_columns
from bench.records.sources.custom.unused_times import is_birth, words_of
from bench.utils.serialise import to_json

BASELINE = "Features with no time are baseline: every example reads them, so they must have been known before each."
_CATEGORY_NAME = re.compile(r"(\b(id|key|mrn|csn|npi|ssn|uuid|accession|phone|zip|drg|icd ?\d*)|code)$")
"""The digits in such a column name something, and do not measure it."""
_TIMED = "SELECT count(time), count(*) - count(time) FROM cell_values WHERE number NOTNULL OR category NOTNULL"
_REPEATED = """
SELECT row, min(row) OVER (PARTITION BY patient_id, visit_id) AS first
FROM (SELECT min(row) AS row, patient_id, visit_id FROM (
    SELECT row, patient_id, visit_id, sum(hash(name, text, number, category)) AS content
    FROM cells WHERE time ISNULL AND (number NOTNULL OR coalesce(text, category) NOTNULL) GROUP BY ALL
) GROUP BY patient_id, visit_id, content)
QUALIFY row > first ORDER BY row LIMIT 1
"""


def _cells(table: RawTable, names: dict[str, str], times: TimeReader, by_visit: bool) -> Iterator[pa.Table]:
    """The cells, a column of a batch at a time."""
    naming = {column for column in table.others if _CATEGORY_NAME.search(words_of(table.title(column)))}
    most_rows = min(limits.ROWS, limits.VALUES // len(names))
    for batch in table.batches(["patient_id", "visit_id", "time", *table.others], most_rows):
        keys = row_keys(batch, times, by_visit)
        for name, column in names.items():
            if column in naming:
                values = {"category": as_texts(batch[column])}
            else:
                values = text_and_number(batch.stored(column), table)
            yield pa.table(keys | values | {"name": pa.repeat(name, len(batch))})


def _names(table: RawTable) -> dict[str, str]:
    """Each input's column, by the code that it gets."""
    if not table.others:
        raise UserError(f"{table.name} has no feature.", "Give it a column for each input, such as age.")
    return {column.lower().replace(VALUE_MARK, "/"): column for column in table.others}


def _refuse_repeated_rows(database: DuckDBPyConnection, table: RawTable) -> None:
    """Several rows of a patient are of several times, so reading them all as baseline would read the future."""
    for row, first in database.sql(_REPEATED).fetchall():
        raise UserError(
            f"{table.name}, row {row}: the patient has other values in row {first}, and neither row has a time.",
            "Keep one baseline row for each patient, or give each row the time at which it was known."
            " If that column is not named 'time', name it with --column features.time=YOURS.",
        )


def _remarks(table: RawTable, columns: dict[str, str], unread: dict[str, str]) -> Iterator[str]:
    for cause in dict.fromkeys(unread.values()):
        titles = [f"'{table.title(columns[name])}'" for name in unread if unread[name] == cause]
        more = f" and {len(titles) - 10:,} more" if titles[10:] else ""
        yield f"These columns of the features are not used, since they {cause}: {', '.join(titles[:10])}{more}."


def write_features(
    database: DuckDBPyConnection, table: RawTable, times: TimeReader, path: Path, by_visit: bool, labels: Sequence[str]
) -> None:
    """`labels` are the columns of the labels, and `by_visit` says whether any example can have a visit."""
    names = _names(table)
    with staged(database, table, _cells(table, names, times, by_visit), path):
        unread = unusable_columns(database, table, names, labels, times.dates)
        [(timed, untimed)] = database.sql(_TIMED).fetchall()
        dated = [table.title(names[name]) for name, cause in unread.items() if cause == TIMES and not timed]
        if not (dated := [title for title in dated if not is_birth(title)]):
            _refuse_repeated_rows(database, table)
        refuse_mixed_units(database, table, names.__getitem__, list(unread))
        write_values(database, path, "number NOTNULL OR category NOTNULL")
    remarks = [*[BASELINE] * bool(untimed), *_remarks(table, names, unread)]
    write_findings(path, remarks=remarks, unused_times=dated)
    path.with_name(FEATURE_COLUMNS).write_text(to_json({name: name not in unread for name in names}))
