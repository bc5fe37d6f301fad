"""The state of every job of the runs that have not ended well."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bench.harness.store.folder import Store
from bench.harness.store.job_log import LOCK, failure_path, is_locked, job_logs
from bench.utils.serialise import read_json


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
    for path in job_logs(store):
        idle = "waiting" if is_locked(store, LOCK, path.stem) else "not run"
        with suppress(FileNotFoundError):  # its run has just ended
            done = set(path.with_suffix(".done").read_text().split())
            for key, label in read_json(path).items():
                failure = failure_path(store, key)
                if key in done:
                    states[key] = JobState(label, "done")
                elif failure.exists():
                    states[key] = JobState(label, "failed", read_json(failure)["reason"], failure)
                else:
                    states[key] = JobState(label, "running" if is_locked(store, "jobs", key) else idle)
    return list(states.values())
