"""Workers that are given one GPU between them. No job here touches it."""

import os
from contextlib import closing
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from bench.harness.execution.workers import Workers
from bench.harness.store.folder import Store


@dataclass
class Job:
    """It writes down its process, and the GPU that this sees."""

    experiment: SimpleNamespace
    key: str
    alone: bool = False
    label = "a job"

    def run(self):
        (self.experiment.store.root / self.key).write_text(f"{os.getpid()} {os.environ['CUDA_VISIBLE_DEVICES']}")
        if self.key == "failing":
            raise RuntimeError("CUDA error: an illegal memory access was encountered")


@pytest.fixture
def experiment(tmp_path):
    return SimpleNamespace(store=Store.open(tmp_path))


@pytest.fixture
def workers(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    with closing(Workers(2, gpus=1)) as workers:
        yield workers


def finish(workers, count):
    """Each job's process and GPU."""
    jobs = []
    while len(jobs) < count:
        jobs += [job for job, _ in workers.wait()]
    return [(job.experiment.store.root / job.key).read_text().split() for job in jobs]


def test_fits_share_a_card_and_a_timed_one_has_it_alone(workers, experiment):
    first, second, timed = Job(experiment, "first"), Job(experiment, "second"), Job(experiment, "timed", alone=True)
    assert workers.offer(first) and not workers.offer(timed) and workers.offer(second)
    processes, cards = zip(*finish(workers, 2), strict=True)
    assert len(set(processes)) == 2 and cards == ("3", "3")
    assert workers.offer(timed) and not workers.offer(first)


def test_a_worker_is_replaced_after_a_failure_on_a_gpu(workers, experiment):
    processes = []
    for key in ("first", "failing", "next"):
        assert workers.offer(Job(experiment, key))
        processes.append(finish(workers, 1)[0][0])
    assert processes[0] == processes[1] != processes[2]
