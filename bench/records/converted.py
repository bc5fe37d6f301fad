"""The tables of a source that is converted whole, the first time that any of them is asked for."""

from collections.abc import Callable, Iterable
from pathlib import Path

from bench.core.records import Source, Table
from bench.utils.cache import Cache


def converted(source: Source, cache: Cache, convert: Callable[[Path], None], names: Iterable[str]) -> dict[str, Table]:
    """`convert` writes NAME.parquet for each of the names into the folder that it is given."""

    def table(name: str) -> Table:
        return lambda _: cache.build("records", source.key(cache), convert) / f"{name}.parquet"

    return {name: table(name) for name in names}
