"""Runs a job, and keeps the record of waiting, running and failed jobs that `status` shows."""

import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from bench.core.cache import digest, read_json, to_json, write_atomically
from bench.core.errors import UserError, safe_description, system_error
from bench.harness.jobs import Job
from bench.harness.store import Store


@dataclass(frozen=True)
class Failure:
    reason: str
    """Fit to publish: it quotes nothing but our own messages, since another library's may hold note text."""
    mistake: UserError | None = None


def failure_path(store: Store, key: str) -> Path:
    return store.root / "activity" / "failures" / f"{key}.json"


def execute(job: Job) -> Failure | None:
    store = job.problem.store
    try:
        with store.results.lock("jobs", job.key):
            failure_path(store, job.key).unlink(missing_ok=True)
            job.run()
    except UserError as error:
        return Failure(error.cause, error)
    except Exception as error:
        if mistake := system_error(error):
            return Failure(mistake.cause, mistake)
        record_failure(job, safe_description(error), traceback.format_exc())
        return Failure(safe_description(error))
    return None


def record_failure(job: Job, reason: str, details: str = "") -> None:
    """`details` stays in the private store."""
    with suppress(OSError):
        record = {"reason": reason, "details": details.splitlines()}
        write_atomically(failure_path(job.problem.store, job.key), to_json(record))


class Agenda:
    """The jobs of one run, and a line for each as it ends. It is removed once they have all succeeded."""

    def __init__(self, store: Store, jobs: Sequence[Job]) -> None:
        self.path = store.root / "activity" / f"{digest(sorted({job.problem.key for job in jobs}))}.json"
        self.ended = self.path.with_suffix(".done")
        write_atomically(self.ended, "")
        write_atomically(self.path, to_json({job.key: job.label for job in jobs}))

    def succeeded(self, job: Job) -> None:
        with self.ended.open("a") as file:
            file.write(f"{job.key}\n")

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        self.ended.unlink(missing_ok=True)


@dataclass(frozen=True)
class JobState:
    label: str
    state: str
    """`done`, `running`, `failed` or `waiting`."""
    reason: str = ""
    details: Path | None = None


def _running(store: Store, key: str) -> bool:
    lock = store.results.lock("jobs", key)
    try:
        if Path(lock.lock_file).exists():
            with lock.acquire(timeout=0):
                pass
    except Timeout:
        return True
    return False


def job_states(store: Store) -> list[JobState]:
    """The jobs of every run that is under way, was interrupted, or had a failure."""
    states = {}
    for agenda in sorted((store.root / "activity").glob("*.json")):
        with suppress(FileNotFoundError):  # its run has just ended
            done = set(agenda.with_suffix(".done").read_text().split())
            for key, label in read_json(agenda).items():
                failure = failure_path(store, key)
                if key in done:
                    states[key] = JobState(label, "done")
                elif failure.exists():
                    states[key] = JobState(label, "failed", read_json(failure)["reason"], failure)
                else:
                    states[key] = JobState(label, "running" if _running(store, key) else "waiting")
    return list(states.values())
