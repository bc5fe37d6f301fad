"""Runs a job, and keeps the record of waiting, running and failed jobs that `status` shows."""

import traceback
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from bench.core.errors import UserError, safe_description, system_error
from bench.harness.execution.jobs import Job
from bench.harness.store.folder import Store
from bench.utils.cache import digest, read_json, to_json, write_atomically


@dataclass(frozen=True)
class Failure:
    reason: str
    """Fit to publish: it quotes nothing but our own messages, since another library's may hold note text."""
    mistake: UserError | None = None


def failure_path(store: Store, key: str) -> Path:
    return store.root / "activity" / "failures" / f"{key}.json"


def execute(job: Job) -> Failure | None:
    store = job.experiment.store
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
        write_atomically(failure_path(job.experiment.store, job.key), to_json(record))


def _held(store: Store, kind: str, key: str) -> bool:
    lock = store.results.lock(kind, key)
    try:
        if Path(lock.lock_file).exists():
            with lock.acquire(timeout=0):
                pass
    except Timeout:
        return True
    return False


def _agendas(store: Store) -> list[Path]:
    return sorted((store.root / "activity").glob("*.json"))


def _forget(path: Path) -> None:
    path.unlink(missing_ok=True)
    path.with_suffix(".done").unlink(missing_ok=True)


def in_use(store: Store) -> bool:
    return any(_held(store, "agendas", path.stem) for path in _agendas(store))


@contextmanager
def agenda(jobs: Sequence[Job]) -> Iterator[Callable[[Job], None]]:
    """Lists a run's jobs, and gives the function that ticks one off.

    The list stays if some are left, until a later run on the same cohorts takes its place.
    """
    store, cohorts = jobs[0].experiment.store, digest(sorted({job.experiment.key for job in jobs}))
    for earlier in _agendas(store):
        if earlier.stem.startswith(cohorts) and not _held(store, "agendas", earlier.stem):
            _forget(earlier)
    path, left = store.root / "activity" / f"{cohorts}-{uuid.uuid4().hex}.json", {job.key for job in jobs}

    def tick(job: Job) -> None:
        left.discard(job.key)
        with path.with_suffix(".done").open("a") as file:
            file.write(f"{job.key}\n")

    with store.results.lock("agendas", path.stem) as lock:
        write_atomically(path.with_suffix(".done"), "")
        write_atomically(path, to_json({job.key: job.label for job in jobs}))
        try:
            yield tick
        finally:
            if not left:
                _forget(path)
            Path(lock.lock_file).unlink(missing_ok=True)


@dataclass(frozen=True)
class JobState:
    label: str
    state: str
    """`done`, `running`, `failed`, `waiting`, or `not run` if its run has stopped."""
    reason: str = ""
    details: Path | None = None


def job_states(store: Store) -> list[JobState]:
    """The jobs of every run that is under way, was interrupted, or had a failure."""
    states = {}
    for path in _agendas(store):
        idle = "waiting" if _held(store, "agendas", path.stem) else "not run"
        with suppress(FileNotFoundError):  # its run has just ended
            done = set(path.with_suffix(".done").read_text().split())
            for key, label in read_json(path).items():
                failure = failure_path(store, key)
                if key in done:
                    states[key] = JobState(label, "done")
                elif failure.exists():
                    states[key] = JobState(label, "failed", read_json(failure)["reason"], failure)
                else:
                    states[key] = JobState(label, "running" if _held(store, "jobs", key) else idle)
    return list(states.values())
