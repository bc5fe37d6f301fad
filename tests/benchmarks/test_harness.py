"""Two workers beside one, the time to plan 10,000 jobs, and the commands that should answer at once."""

import pytest

from bench.harness.options import RunOptions
from bench.harness.plan import RunPlan, pending_jobs
from tests.harness.support import bench, run_arguments, write_ward


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic")
    bench("synth", folder, "--format", "tables")
    return folder


@pytest.mark.benchmark(group="16 single-threaded fits, from a cold store")
@pytest.mark.parametrize("workers", [1, 2])
def test_workers(benchmark, tables, tmp_path, workers):
    arguments = run_arguments(tables, tmp_path / "runs", "cantrip,bilstm", "--workers", workers)
    benchmark.pedantic(bench, (*arguments, "--trials", 4), rounds=1)


def test_planning(benchmark, tmp_path):
    options = RunOptions(data=(write_ward(tmp_path / "ward"),), out=tmp_path / "runs", seeds=2500, profile="quick")

    def plan():
        plan = RunPlan.of(["custom"], ["cantrip", "bilstm", "retain", "dipole"], options)
        return pending_jobs(plan.rows(plan.experiments, None))

    assert len(benchmark.pedantic(plan, rounds=3)) > 10_000


@pytest.mark.benchmark(group="commands that train nothing")
@pytest.mark.parametrize("command", ["--help", "list", "run --task hapi --model cantrip"])
def test_answering(benchmark, tmp_path, command):
    benchmark.pedantic(lambda: bench(*command.split(), cwd=tmp_path), rounds=5, warmup_rounds=1)
