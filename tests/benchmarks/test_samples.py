"""From MIMIC-III files with 100,000 notes to word ids and a label for each admission, beside PyHealth. For Linux.

PyHealth needs an environment of its own: set NOTERISK_PYHEALTH_PYTHON to that environment's Python.
"""

import csv
import gzip
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

PATIENTS = 2330
HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def pyhealth():
    return os.path.abspath(
        os.environ.get("NOTERISK_PYHEALTH_PYTHON") or pytest.skip("NOTERISK_PYHEALTH_PYTHON is not set")
    )


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hospital")
    command = sys.executable, "-m", "bench", "synth", folder, "--patients", str(PATIENTS), "--real-size"
    subprocess.run(command, check=True)
    return folder


@pytest.fixture(params=["synthetic", "codiesp"])
def data(request, hospital, tmp_path):
    """The four files that the task reads. `codiesp` has real reports as its notes, each with a number of its own."""
    folder = tmp_path / "mimic"
    folder.mkdir()
    for name in ("PATIENTS", "ADMISSIONS", "ICUSTAYS", "NOTEEVENTS"):
        shutil.copy(hospital / f"{name}.csv.gz", folder)
    if request.param == "codiesp":
        with zipfile.ZipFile(request.getfixturevalue("shared") / "data/codiesp/codiesp.zip") as archive:
            names = sorted(name for name in archive.namelist() if re.search(r"train/text_files_en/.*\.txt$", name))
            texts = cycle([archive.read(name).decode() for name in names])
        with (
            gzip.open(hospital / "NOTEEVENTS.csv.gz", "rt", encoding="utf-8", newline="") as given,
            gzip.open(folder / "NOTEEVENTS.csv.gz", "wt", 1, encoding="utf-8", newline="") as file,
        ):
            rows, writer = csv.reader(given), csv.writer(file, lineterminator="\n")
            writer.writerow(next(rows))
            writer.writerows([*row[:-1], f"Report {row[0]}. {next(texts)}"] for row in rows)
    return folder


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    samples: int
    positives: int
    words: int

    def __str__(self):
        counts = f"{self.samples:,} samples, {self.positives:,} positive, of {self.words:,} words"
        return f"{self.seconds:.1f} s and {self.gigabytes:.2f} GB for {counts}"


def kilobytes(pid):
    """The most that one has held, or what all hold now with shared pages once: of a process and all below it."""
    table = np.array(subprocess.check_output(["ps", "-eo", "pid=,ppid="]).split(), int).reshape(-1, 2)
    tree, most, now = [pid], 0, 0
    for member in tree:
        tree += table[table[:, 1] == member, 0].tolist()
        with suppress(OSError, TypeError):  # It has just ended.
            most = max(most, int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{member}/status").read_text())[1]))
            now += int(re.search(r"Pss:\s*(\d+)", Path(f"/proc/{member}/smaps_rollup").read_text())[1])
    return max(most, now)


def measured(*command):
    """From the start of a program, whose cache is empty, until it says `ready`. After that it counts its samples."""

    def ready(lines):
        assert "ready\n" in lines
        return time.perf_counter()

    began, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process, ThreadPoolExecutor(1) as pool:
        ended = pool.submit(ready, process.stdout)
        while not ended.done():
            peak = max(peak, kilobytes(process.pid))
            wait([ended], 0.5)
        return Measured(ended.result() - began, peak * 1024 / 1e9, *map(int, process.stdout.read().split()[-3:]))


def test_samples_beside_pyhealth(pyhealth, benchmark, data, tmp_path):
    """PyHealth runs with one worker and with two. Its better time and its better memory count."""
    ours = benchmark.pedantic(measured, (sys.executable, HERE / "own_samples.py", data, tmp_path / "runs"), rounds=1)
    theirs = {
        workers: measured(pyhealth, HERE / "pyhealth_samples.py", data, tmp_path / workers, workers) for workers in "12"
    }
    print(f"\nNoteRisk: {ours}")
    for workers, peer in theirs.items():
        print(f"PyHealth, num_workers={workers}: {peer}")
    seconds, gigabytes, *_ = map(min, *theirs.values())
    ratio = benchmark.extra_info["times_faster"] = seconds / ours.seconds
    print(f"{ratio:.1f} times as fast, in {ours.gigabytes / gigabytes:.0%} of the memory")
    for peer in theirs.values():
        assert (ours.samples, ours.positives) == pytest.approx((peer.samples, peer.positives), rel=0.01)
        # NoteRisk drops rare words and de-identification marks, and keeps 1.5 whole.
        assert ours.words == pytest.approx(peer.words, rel=0.1)
