"""The record of each run's jobs and failures, from which `status` tells what is done and what is running."""

import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import Timeout

from bench.harness.store.folder import Store
from bench.utils.atomic import write_atomically
from bench.utils.serialise import to_json

LOCK = "agendas"
"""The name of the lock that a run holds on its log."""


def failure_path(store: Store, key: str) -> Path:
    return store.root / "activity" / "failures" / f"{key}.json"


def is_locked(store: Store, kind: str, key: str) -> bool:
    lock = store.results.lock(kind, key)
    try:
        if Path(lock.lock_file).exists():
            with lock.acquire(timeout=0):
                pass
    except Timeout:
        return True
    return False


def job_logs(store: Store) -> list[Path]:
    return sorted((store.root / "activity").glob("*.json"))


def _forget(path: Path) -> None:
    path.unlink(missing_ok=True)
    path.with_suffix(".done").unlink(missing_ok=True)


def in_use(store: Store) -> bool:
    return any(is_locked(store, LOCK, path.stem) for path in job_logs(store))


@contextmanager
def job_log(store: Store, cohorts: str, labels: Mapping[str, str]) -> Iterator[Callable[[str], None]]:
    """Lists a run's jobs, given their labels by key, and gives the function that ticks one off.

    The list stays if some are left, until a later run on the same cohorts takes its place.
    """
    for earlier in job_logs(store):
        if earlier.stem.startswith(cohorts) and not is_locked(store, LOCK, earlier.stem):
            _forget(earlier)
    path, left = store.root / "activity" / f"{cohorts}-{uuid.uuid4().hex}.json", set(labels)

    def tick(key: str) -> None:
        left.discard(key)
        with path.with_suffix(".done").open("a") as file:
            file.write(f"{key}\n")

    with store.results.lock(LOCK, path.stem) as lock:
        write_atomically(path.with_suffix(".done"), "")
        write_atomically(path, to_json(labels))
        try:
            yield tick
        finally:
            if not left:
                _forget(path)
            Path(lock.lock_file).unlink(missing_ok=True)
