"""Tables that are converted together, the first time that any of them is asked for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from bench.core.records import DROPPED, REMARKS, UNUSED_TIMES, Source, TableLoader
from bench.utils.cache import Cache, to_json


def table_file(folder: Path, table: str) -> Path:
    return folder / f"{table}.parquet"


def write_findings(
    file: Path, dropped: Mapping[str, int] = {}, remarks: Sequence[str] = (), unused_times: Sequence[str] = ()
) -> None:
    """Store, beside a table's file, what `Records.dropped`, `remarks` and `unused_times` will return for it."""
    counts = {cause: count for cause, count in dropped.items() if count}
    for name, findings in ((DROPPED, counts), (REMARKS, remarks), (UNUSED_TIMES, unused_times)):
        if findings:
            file.with_suffix(name).write_text(to_json(findings))


def converted(
    source: Source, cache: Cache, convert: Callable[[Path], None], names: Iterable[str]
) -> dict[str, TableLoader]:
    """`convert` is given a folder, and writes `table_file(folder, name)` for each of the names."""

    def loader(name: str) -> TableLoader:
        return lambda _: table_file(cache.build("records", source.key(cache), convert), name)

    return {name: loader(name) for name in names}
