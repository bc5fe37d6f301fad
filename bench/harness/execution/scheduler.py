"""Gives jobs to an executor as their needs end. One job's failure stops only those that need it."""

import heapq
import logging
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence

from bench.harness.execution.execute import Failure, execute, record_failure
from bench.harness.execution.jobs import Job
from bench.harness.store.job_log import failure_path, job_log
from bench.utils.progress import progress
from bench.utils.serialise import digest

JobResult = tuple[Job, Failure | None]

log = logging.getLogger(__name__)


class Executor(ABC):
    @abstractmethod
    def offer(self, job: Job) -> bool:
        """Take the job if there is room for it."""

    @abstractmethod
    def wait(self) -> list[JobResult]:
        """Wait until one or more of the jobs taken have ended."""

    def close(self) -> None:  # noqa: B027
        """Stop whatever is still running."""


class InProcess(Executor):
    def __init__(self) -> None:
        self._job: Job | None = None

    def offer(self, job: Job) -> bool:
        self._job = self._job or job
        return self._job is job

    def wait(self) -> list[JobResult]:
        job, self._job = self._job, None
        assert job is not None
        with progress(job.label):
            return [(job, execute(job))]


def _announce(job: Job, failure: Failure) -> None:
    path = failure_path(job.experiment.store, job.key)
    details = f" Its details, which may quote your data, are in {path}." if path.exists() else ""
    log.error("Could not %s for %s. %s%s", job.action, job.experiment.task.card.name, failure.reason, details)


def schedule(
    jobs: Sequence[Job], executor: Executor, tolerated: Callable[[Job], bool] = lambda job: False
) -> dict[str, Failure]:
    """Run the jobs, earlier ones first, and give the failures by key. A user error ends them all unless tolerated."""
    if not jobs:
        return {}
    keys = {job.key for job in jobs}
    unmet = [len(keys.intersection(job.needs)) for job in jobs]
    followers = defaultdict(list)
    for index, job in enumerate(jobs):
        for need in keys.intersection(job.needs):
            followers[need].append(index)
    ready = [index for index, count in enumerate(unmet) if not count]
    failures: dict[str, Failure] = {}
    left = len(jobs)

    def start_ready() -> list[JobResult]:
        """Hand over what the executor takes, and give the jobs that fail because their needs did."""
        blocked: list[JobResult] = []
        while ready:
            job = jobs[ready[0]]
            reasons = {need: failures[need].reason for need in job.needs if need in failures}
            if (runnable := job.after(reasons)) is None:
                blocked.append((job, Failure(next(iter(reasons.values())))))
                record_failure(job, next(iter(reasons.values())))
            elif not executor.offer(runnable):
                break
            heapq.heappop(ready)
        return blocked

    store, cohorts = jobs[0].experiment.store, digest(sorted({job.experiment.cohorts_key for job in jobs}))
    with job_log(store, cohorts, {job.key: job.label for job in jobs}) as tick, progress("Jobs", left) as advance:
        while left:
            blocked = start_ready()
            for job, failure in blocked or executor.wait():
                if failure is None or failure.user_error:  # a user error is told at once, and leaves no record
                    tick(job.key)
                elif not blocked:
                    _announce(job, failure)
                if failure and failure.user_error and not tolerated(job):
                    raise failure.user_error
                if failure:
                    failures[job.key] = failure
                for index in followers[job.key]:
                    unmet[index] -= 1
                    if not unmet[index]:
                        heapq.heappush(ready, index)
                left -= 1
                advance(1)
    return failures
