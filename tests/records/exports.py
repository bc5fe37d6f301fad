"""Reads a hospital's export for a test."""

from datetime import datetime

from bench.core.records import ReadOptions
from bench.records import read, recognise
from bench.utils.cache import Cache


def records_at(*paths, **options):
    [source] = recognise(paths, ReadOptions(**options))
    return read(source, Cache(paths[0].parent / "cache"))


def select(records, query, *tables, **selected):
    """The query's rows, with times as text that leaves out the year 2020."""
    with records.connect(*tables, **selected) as database:
        rows = database.sql(query).fetchall()
    return [
        tuple(
            str(cell).removeprefix("2020-").removesuffix(":00") if isinstance(cell, datetime) else cell for cell in row
        )
        for row in rows
    ]
