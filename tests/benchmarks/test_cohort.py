"""The time of a first `cohort`, beside that of DuckDB only converting the same files to Parquet."""

import os
import subprocess
import sys
import time

import duckdb
import pytest

from bench.records.sources import mimic3
from bench.records.synthetic import write

PATIENTS = 500


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hospital") / "mimic"
    write(folder, "mimic3", PATIENTS, real_size=True)
    return folder


def timed(work):
    """Seconds on the clock, and of CPU in this process and its children."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    work()
    return time.perf_counter() - wall, sum(os.times()[:4]) - cpu


def convert(files, folder):
    with duckdb.connect() as database:
        for role, file in files.items():
            table = database.read_csv(str(file), all_varchar=True, header=True, quotechar='"', escapechar='"')
            table.write_parquet(str(folder / f"{role}.parquet"))


@pytest.mark.parametrize("task", ["haaki", "hapi", "haa"])
def test_cohort_beside_duckdb(benchmark, hospital, tmp_path, task):
    peer, peer_cpu = timed(lambda: convert(mimic3.recognise(hospital).files, tmp_path))
    command = [sys.executable, "-m", "bench", "cohort", "--task", task, "--data", hospital, "--out", tmp_path / "runs"]
    ours, cpu = benchmark.pedantic(timed, (lambda: subprocess.run(command, check=True, capture_output=True),), rounds=1)
    benchmark.extra_info.update(ratio=ours / peer, cpu_ratio=cpu / peer_cpu)
    print(f"{task}: ratio {ours / peer:.2f} on the clock; {cpu:.1f} s of CPU, and DuckDB {peer_cpu:.1f} s")
