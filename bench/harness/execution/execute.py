"""Runs one job, and says why if it failed."""

import traceback
from contextlib import suppress
from dataclasses import dataclass

from bench.core.errors import UserError, safe_description, system_error
from bench.harness.execution.jobs import Job
from bench.harness.store.job_log import failure_path
from bench.utils.atomic import write_atomically
from bench.utils.serialise import to_json


@dataclass(frozen=True)
class Failure:
    reason: str
    """Fit to publish: it quotes nothing but our own messages, since another library's may hold note text."""
    user_error: UserError | None = None
    """Set if the user can mend it."""


def execute(job: Job) -> Failure | None:
    store = job.experiment.store
    try:
        with store.results.lock("jobs", job.key):
            failure_path(store, job.key).unlink(missing_ok=True)
            job.run()
    except UserError as error:
        return Failure(error.cause, error)
    except Exception as error:
        if refusal := system_error(error):
            return Failure(refusal.cause, refusal)
        record_failure(job, safe_description(error), traceback.format_exc())
        return Failure(safe_description(error))
    return None


def record_failure(job: Job, reason: str, details: str = "") -> None:
    """Keep a failure for `status`. `details` may quote the data, so it stays in the private store."""
    with suppress(OSError):
        record = {"reason": reason, "details": details.splitlines()}
        write_atomically(failure_path(job.experiment.store, job.key), to_json(record))
