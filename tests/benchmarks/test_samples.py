"""From MIMIC-III files with 100,000 notes to a sample of word ids for each admission, beside PyHealth.

PyHealth needs an environment of its own: set NOTERISK_PYHEALTH_PYTHON to that environment's Python.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bench.core.task import Task, TaskCard, TaskOptions
from bench.harness.inputs import splits_of
from bench.harness.options import RunOptions
from bench.harness.plan import Request
from bench.tasks.common.labelled import labelled_cohort

PATIENTS, STEPS, TOKENS = 2330, 100, 300
LABELS = """SELECT patient_id, visit_id, lower(admission_type) = 'emergency' AS "label:emergency" FROM visits"""


class Emergency(Task):
    card = TaskCard(name="emergency", summary="Was it an emergency admission?", sources=("mimic3",))

    def build(self, records, options):
        return labelled_cohort(records, options, records.connect("visits").sql(LABELS).to_arrow_table())


def measured(*command):
    """Seconds on the clock, the peak memory of the largest process in GB, and the number of samples."""
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        samples = int(process.stdout.read().split()[-1])
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - began, usage.ru_maxrss / 1e6, samples


def test_samples_beside_pyhealth(benchmark, tmp_path):
    python = os.environ.get("NOTERISK_PYHEALTH_PYTHON") or pytest.skip("NOTERISK_PYHEALTH_PYTHON is not set")
    data = tmp_path / "mimic"
    subprocess.run(
        [sys.executable, "-m", "bench", "synth", data, "--patients", str(PATIENTS), "--real-size"], check=True
    )
    command = sys.executable, "-m", "tests.benchmarks.test_samples", data, tmp_path / "runs"
    ours = benchmark.pedantic(measured, command, rounds=1)
    theirs = measured(python, Path(__file__).with_name("pyhealth_samples.py"), data, tmp_path / "pyhealth")
    for name, (seconds, gigabytes, samples) in {"NoteRisk": ours, "PyHealth": theirs}.items():
        print(f"\n{name}: {samples:,} samples in {seconds:.1f} s and {gigabytes:.2f} GB", end="")
    print(f"\n{theirs[0] / ours[0]:.1f} times as fast, in {ours[1] / theirs[1]:.0%} of the memory")
    assert ours[2] == pytest.approx(theirs[2], rel=0.02)


if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:])
    options = RunOptions(data=(data,), out=out, max_tokens=TOKENS, task=TaskOptions(max_steps=STEPS))
    splits = splits_of(*Request.of([f"{__file__}:Emergency"], [], options).problems, ["words"])
    print(len(splits.train) + len(splits.valid) + len(splits.test))
