"""Finds the columns of `features` that a model must not learn from: labels, times, ids and free text."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
from duckdb import DuckDBPyConnection

from bench.records.io.dates import DateParser
from bench.records.io.table import RawTable
from bench.records.sources.custom.unused_times import SAMPLE, are_times, words_of
from bench.utils.names import normalise_name

LABELS, TIMES, IDS = "are named as labels or splits are", "hold times", "hold ids or free text"
FEWEST_TEXTS, FEWEST_NUMBERS = 10, 50
"""Fewer cells than these cannot show that a column holds ids."""
EARLIEST_SERIAL_DAY = 20_000
"""A day in 1954, as a spreadsheet counts it."""
UNSHARED = 0.8
"""The share of a column's cells with a text that no other patient has, from which it is free text."""

_TIME_NAME = re.compile(r"\b(date|datetime|timestamp|dttm|offset)\b|^(chart|start|end|visit)date$|^(day|hour)$")
_COLUMNS = """
SELECT name, count(category) AS texts, count(number) AS numbers, min(number) AS lowest, max(number) AS highest,
    bool_and(number = round(number)) AS whole
FROM cell_values GROUP BY name
"""
_CATEGORIES = """
SELECT name, sum(cells) FILTER (first = last) AS unshared,
    min(category, $sample) FILTER (regexp_matches(category, '\\d') AND try_cast(category AS DOUBLE) ISNULL),
    count(*) AS kinds
FROM (
    SELECT name, category, count(*) AS cells, min(patient_id) AS first, max(patient_id) AS last
    FROM cell_values WHERE category NOTNULL GROUP BY ALL
) GROUP BY name
"""
_SERIAL_NUMBERS = f"""
SELECT name FROM (
    SELECT name, number, min(patient_id) = max(patient_id) AS unshared
    FROM cell_values WHERE number NOTNULL AND name IN (SELECT unnest($names::VARCHAR[])) GROUP BY name, number
) GROUP BY name
HAVING count(*) >= {FEWEST_NUMBERS} AND bool_and(unshared)
    AND (min(number) >= 1e6 OR max(number) - min(number) < 2 * count(*))
"""


def _numbers_are_times(title: str, lowest: float, highest: float) -> bool:
    """Days such as 20240131 count whatever the name. `prothrombin_time` is no time, unless it is as large as a date."""
    words = words_of(title)
    if lowest >= 19000101 and highest <= 21001231:
        return True
    if words.endswith(("time", " at", " on")) and lowest > EARLIEST_SERIAL_DAY:
        return True
    return bool(_TIME_NAME.search(words)) and highest > 1


def _written_times(table: RawTable, samples: Mapping[str, Sequence[str]], dates: DateParser) -> Counter[str]:
    """For each column, how many texts of its sample are dates or times."""
    names = [name for name, sample in samples.items() for _ in sample]
    texts = pa.array([text for sample in samples.values() for text in sample], pa.string())
    return Counter(pa.array(names, pa.string()).filter(are_times(table, texts, dates)).to_pylist() if names else ())


def _causes(
    database: DuckDBPyConnection, table: RawTable, names: Mapping[str, str], dates: DateParser
) -> Iterator[tuple[str, str]]:
    categories = {name: rest for name, *rest in database.execute(_CATEGORIES, {"sample": SAMPLE}).fetchall()}
    times, spread_out = _written_times(table, {name: own[1] or () for name, own in categories.items()}, dates), []
    for name, texts, numbers, lowest, highest, whole in database.sql(_COLUMNS).fetchall():
        if texts > numbers:
            unshared, _, kinds = categories[name]
            if 2 * times[name] >= min(kinds, SAMPLE):
                yield name, TIMES
            elif texts >= FEWEST_TEXTS and (unshared or 0) >= UNSHARED * texts:
                yield name, IDS
        elif numbers and _numbers_are_times(table.title(names[name]), lowest, highest):
            yield name, TIMES
        elif whole and highest - lowest >= FEWEST_NUMBERS - 1:
            spread_out.append(name)
    yield from ((name, IDS) for (name,) in database.execute(_SERIAL_NUMBERS, {"names": spread_out}).fetchall())


def unusable_columns(
    database: DuckDBPyConnection, table: RawTable, names: Mapping[str, str], labels: Sequence[str], dates: DateParser
) -> dict[str, str]:
    """The cause for each such column, by its code, in the table's order. `names` has the column of each code."""
    reserved = {"split", "fold", *map(normalise_name, labels)}
    causes = dict(_causes(database, table, names, dates))
    causes |= {name: LABELS for name in names if normalise_name(name) in reserved}
    return {name: causes[name] for name in names if name in causes}
