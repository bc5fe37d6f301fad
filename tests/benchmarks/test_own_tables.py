"""The speed of reading 100,000 notes beside DuckDB's bare conversion; the cost of MEDS and at the size limits."""

import csv
import random
import subprocess
import sys

import duckdb
import pyarrow.parquet as pq
import pytest

from bench import records
from bench.records.io import limits
from bench.utils.cache import Cache

NOTES = 100_000
pytestmark = pytest.mark.benchmark(group="100,000 notes from CSV")


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    draw = random.Random(0)
    words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 10))) for _ in range(5000)]
    lines = [" ".join(draw.choices(words, k=11)) + draw.choice(',."') for _ in range(20_000)]
    path = tmp_path_factory.mktemp("own") / "notes.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["patient_id", "time", "text"])
        for row in range(NOTES):
            writer.writerow([row // 5, f"2024-01-0{row % 5 + 1} 10:00:00", "\n".join(draw.choices(lines, k=24))])
    return path


def test_noterisk(benchmark, notes, tmp_path_factory):
    def read():
        [source] = records.recognise([notes])
        return records.read(source, Cache(tmp_path_factory.mktemp("cache"))).parquet("notes")

    assert pq.read_metadata(benchmark.pedantic(read, rounds=2)).num_rows == NOTES


def test_duckdb(benchmark, notes, tmp_path):
    path = str(tmp_path / "notes.parquet")
    benchmark.pedantic(lambda: duckdb.read_csv(str(notes)).write_parquet(path), rounds=2)
    assert pq.read_metadata(path).num_rows == NOTES


CAPPED = """
import resource, sys, time
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, (4 * 10**9, 4 * 10**9))
from bench.utils.cache import Cache
from tests.records.own_data import build
cohort = build(Path(sys.argv[1]), Cache(Path(sys.argv[2])), exclude_categories=tuple(sys.argv[3:]))
print(len(cohort.steps), cohort.labels().shape, f"in {time.process_time():.0f} s of CPU,", end=" ")
print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB at the peak")
"""


def capped(*arguments):
    report = subprocess.check_output([sys.executable, "-c", CAPPED, *arguments], text=True)
    print(report)
    return report


def test_tables_at_the_limits_fit_under_a_memory_cap(tmp_path):
    each, width = limits.ROWS // limits.EXAMPLES, limits.HELD_CELLS // limits.EXAMPLES - 2
    start, labels = "TIMESTAMP '2020-01-01 00:00:30'", ", ".join(f"hash(range, {n}) % 2 AS y{n}" for n in range(width))
    duckdb.sql(
        f"SELECT range // {each} AS patient_id, {start} + to_minutes(range) AS time, 'stable ' || range AS text"
        f" FROM range({limits.ROWS})"
    ).write_csv(str(tmp_path / "notes.csv"))
    duckdb.sql(
        f"SELECT range AS patient_id, {start} + to_minutes({each} * (range + 1)) AS time, {labels}"
        f" FROM range({limits.EXAMPLES})"
    ).write_csv(str(tmp_path / "labels.csv"))
    assert capped(tmp_path, tmp_path / "cache").startswith(f"{limits.ROWS} ({limits.EXAMPLES}, {width})")


def test_meds_with_thousands_of_codes_withheld(tmp_path):
    """3 million events in 100 shards: 300,000 notes of 1,000 characters, and twice as many lab results with text."""
    for folder in ("data", "aki"):
        (tmp_path / "meds" / folder).mkdir(parents=True)
    for shard in range(100):
        subjects, start = f"range({300 * shard}, {300 * shard + 300}) AS subjects(id)", "TIMESTAMP '2020-01-01'"
        duckdb.sql(
            f"SELECT id AS subject_id, {start} + to_seconds(id + 0.5 + 3600 * hour) AS time,"
            " if(hour % 10 = 0, 'NOTE', 'LAB//' || hash(id, hour) % 5000) AS code,"
            " CASE WHEN hour % 10 = 0 THEN repeat(md5(id || ' ' || hour) || ' stable ', 25)"
            " WHEN hour % 10 < 3 THEN 'negative' END AS text_value"
            f" FROM {subjects}, range(100) AS hours(hour) ORDER BY ALL"
        ).write_parquet(str(tmp_path / f"meds/data/{shard}.parquet"))
        duckdb.sql(
            f"SELECT id AS subject_id, {start} + to_seconds(id + 0.5) + to_days(day) AS prediction_time,"
            f" hash(id, day) % 5 = 0 AS boolean_value FROM {subjects}, range(1, 5) AS days(day)"
        ).write_parquet(str(tmp_path / f"meds/aki/{shard}.parquet"))
    assert capped(tmp_path / "meds", tmp_path / "cache", "LAB").startswith("300000 (120000, 1)")
