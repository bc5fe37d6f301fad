"""One process, local workers and Slurm, and what each survives."""

import json
import random
import signal
import subprocess
import time
from collections import Counter

import pytest

from tests.harness.support import (
    bench,
    launch,
    read_rows,
    run_arguments,
    scores,
    started,
    wait_until,
    write_counter,
    write_rows,
    write_ward,
)


def processes_of(group_leader):
    """The run's process and its children."""
    table = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True, check=True).stdout
    pairs = [tuple(map(int, line.split())) for line in table.splitlines()]
    return {pid for pid, parent in pairs if group_leader in (pid, parent)}


def alive(pids):
    listing = ["ps", "-o", "stat=", "-p", ",".join(map(str, pids))]
    return any(
        not state.startswith("Z") for state in subprocess.run(listing, capture_output=True, text=True).stdout.split()
    )


@pytest.fixture
def arguments(ward, counter):
    return lambda out, *more: run_arguments(ward, out, f"{counter},lr", "--seeds", 3, "--trials", 2, *more)


@pytest.fixture
def unbroken(arguments, tmp_path):
    """The scores and fits of one process that nothing disturbs."""
    result = scores(bench(*arguments(tmp_path / "unbroken", "--workers", 1)).stdout)
    fits = started(tmp_path)
    (tmp_path / "started").unlink()
    return result, fits


def test_slurm_gives_the_scores_of_one_process(slurm, arguments, unbroken, out):
    assert scores(bench(*arguments(out, "--slurm", "time=10", "mem=2G", "gpus=0")).stdout) == unbroken[0]
    assert not list((out / "activity").glob("slurm-*"))


def test_a_preempted_slurm_job_is_requeued(slurm, ward, counter, out, tmp_path):
    def slurm_says(*command):
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    (tmp_path / "counter.order").write_text("sleep 600")
    options = "--seeds", 1, "--trials", 0, "--slurm", "mem=2G", f"job-name={tmp_path.name}"
    process = launch(*run_arguments(ward, out, counter, *options))
    wait_until(lambda: started(tmp_path), 300)
    (tmp_path / "counter.order").unlink()
    [job] = slurm_says("squeue", "-h", "-r", "-o", "%i", "-n", tmp_path.name)
    slurm_says("scancel", "--signal=USR2", job)
    wait_until(lambda: slurm_says("squeue", "-h", "-o", "%T", "-j", job) == ["PENDING"])
    time.sleep(2)  # Slurm can fail a job that starts again within a second of its requeue
    slurm_says("scontrol", "update", f"jobid={job}", "starttime=now")  # Slurm holds a requeued job for two minutes
    assert scores(process.communicate(timeout=300)[0])["counter"]["status"] == "ok"
    assert len(started(tmp_path)) == 2


def test_two_runs_with_two_workers_each_share_the_work(arguments, unbroken, out, tmp_path):
    (tmp_path / "counter.order").write_text("sleep 0.3")
    runs = [launch(*arguments(out, "--workers", 2)) for _ in range(2)]
    assert [scores(process.communicate(timeout=300)[0]) for process in runs] == [unbroken[0]] * 2
    assert sorted(started(tmp_path)) == sorted(unbroken[1])


def test_a_run_killed_at_random_moments_ends_with_the_same_scores(ward, counter, out, tmp_path):
    def arguments(out):
        return run_arguments(ward, out, counter, "--seeds", 12, "--trials", 0, "--ablations", "--workers", 1)

    expected = scores(bench(*arguments(tmp_path / "unbroken")).stdout)
    (tmp_path / "counter.order").write_text("sleep 0.1")
    draw, finished = random.Random(0), {}
    for kill in range(20):
        process, begun = launch(*arguments(out)), len(started(tmp_path))
        if kill >= 6:  # the first few fall in start-up and preparation
            wait_until(lambda: len(started(tmp_path)) > begun or process.poll() is not None)  # noqa: B023
        time.sleep(draw.uniform(0, 0.25 if kill >= 6 else 1.5))
        process.kill()
        process.communicate()
        for index in out.glob("results/fits/[!.]*/entry.json"):
            assert finished.setdefault(index, index.stat().st_mtime_ns) == index.stat().st_mtime_ns
    begun = len(started(tmp_path))
    assert scores(bench(*arguments(out)).stdout) == expected
    assert finished and len(started(tmp_path)) - begun == 24 - len(finished)


def test_a_run_in_folds_that_is_killed_and_resumed_by_two_workers_has_the_same_scores(counter, out, tmp_path):
    data = write_ward(tmp_path / "unsplit")
    rows = [{name: row[name] for name in row if name != "split"} for row in read_rows(data / "labels.csv")]
    write_rows(data / "labels.csv", rows)

    def arguments(out, workers):
        return run_arguments(data, out, counter, "--folds", 3, "--seeds", 2, "--trials", 0, "--workers", workers)

    expected = scores(bench(*arguments(tmp_path / "unbroken", 1)).stdout)
    (tmp_path / "counter.order").write_text("sleep 0.2")
    process = launch(*arguments(out, 1))
    wait_until(lambda: len(started(tmp_path)) >= 6 + 3)
    process.kill()
    process.communicate()
    assert scores(bench(*arguments(out, 2)).stdout) == expected and expected["counter"]["status"] == "ok"


def test_a_killed_worker_fails_its_row_alone(ward, counter, out, tmp_path):
    (tmp_path / "counter.order").write_text("die")
    models = f"{counter},{write_counter(tmp_path, 'sound')}"
    result = bench(*run_arguments(ward, out, models, "--seeds", 2, "--trials", 0, "--workers", 2), status=1)
    rows = {row["model"]: row for row in json.loads(result.stdout)["rows"]}
    assert rows["sound"]["status"] == "ok" and "killed" in rows["counter"]["reason"]
    assert "killed" in bench("status", "--out", out).stdout


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_behind(ward, counter, out, tmp_path, stop):
    (tmp_path / "counter.order").write_text("sleep 600")
    process = launch(*run_arguments(ward, out, counter, "--trials", 0, "--workers", 2))
    wait_until(lambda: len(started(tmp_path)) == 2)
    family = processes_of(process.pid)
    assert Counter(bench("status", "--out", out).stdout.split())["running"] == 2
    assert "A run is using" in bench("cache", "--clear", "--out", out, status=2).stderr
    process.send_signal(stop)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    wait_until(lambda: not alive(family), 60)
    assert len(family) >= 3 and "running" not in bench("status", "--out", out).stdout
