"""Runs jobs on Slurm, as one job array for each wave of jobs that become ready together."""

import math
import operator
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import submitit

from bench.core.errors import UserError
from bench.harness.execution.execute import Failure, execute, record_failure
from bench.harness.execution.jobs import Job
from bench.harness.execution.scheduler import Executor, JobResult
from bench.harness.store.folder import Store

POLL_SECONDS = 0.5
QUEUE_SECONDS = 10.0
"""How often `squeue` is asked. It works on clusters without the accounting database that `sacct` needs."""
ARRAY_SIZE = 1000
"""Within Slurm's default MaxArraySize."""
REQUEUES = 10
WARNING_SECONDS = 15
"""A job has nothing to save when it is told to stop: it only asks to be requeued."""
DEFAULTS = {"time": "240", "mem": "8G", "job-name": "noterisk"}
ALIASES = {"cpus": "cpus-per-task"}


class _Requeued:
    """A job that submitit puts back in the queue when it is pre-empted or runs out of time."""

    def __call__(self, job: Job) -> Failure | None:
        return execute(job)

    def checkpoint(self, job: Job) -> submitit.helpers.DelayedSubmission:
        return submitit.helpers.DelayedSubmission(self, job)


def _minutes(limit: str) -> int:
    """A time limit in any of sbatch's forms."""
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", limit):
        raise UserError(f"--slurm time={limit} is not a time.", "Give minutes, HOURS:MM:SS or DAYS-HOURS.")
    days, _, clock = limit.rpartition("-")
    parts = [int(part) for part in clock.split(":")]
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return math.ceil((int(days or 0) * 86400 + sum(map(operator.mul, parts, units))) / 60)


def _parameters(given: Mapping[str, str], threads: int) -> dict[str, Any]:
    """submitit's parameters. Each KEY=VALUE is an option of sbatch."""
    options = DEFAULTS | {"cpus-per-task": str(threads)}
    options |= {ALIASES.get(key, key).replace("_", "-"): value for key, value in given.items()}
    if "mem-per-cpu" in options or "mem-per-gpu" in options:
        del options["mem"]
    if (gpus := options.pop("gpus", "0")) != "0":
        options["gpus-per-node"] = gpus
    return {
        "time": _minutes(options.pop("time")),  # submitit tells a time-out from a pre-emption by this number
        "job_name": options.pop("job-name"),
        "cpus_per_task": options.pop("cpus-per-task"),
        "signal_delay_s": WARNING_SECONDS,
        "additional_parameters": options,
        "setup": ["export HF_HUB_OFFLINE=1"],
    }


class Slurm(Executor):
    def __init__(self, store: Store, options: Mapping[str, str], threads: int) -> None:
        if not shutil.which("sbatch"):
            raise UserError("--slurm needs `sbatch`, which is not on the PATH.", "Run on a login node of the cluster.")
        parameters = _parameters(options, threads)
        self._folder = Path(tempfile.mkdtemp(prefix="slurm-", dir=store.root / "activity"))
        self._executor = submitit.SlurmExecutor(self._folder, max_num_timeout=REQUEUES)
        self._executor.update_parameters(**parameters)
        self._offered: list[Job] = []
        self._submitted: dict[str, tuple[Job, submitit.Job[Failure | None]]] = {}
        self._absent: set[str] = set()
        self._asked = time.monotonic()
        self._keep_logs = False

    def offer(self, job: Job) -> bool:
        if len(self._offered) < ARRAY_SIZE:
            self._offered.append(job)
            return True
        return False

    def _submit(self) -> None:
        try:
            handles = self._executor.map_array(_Requeued(), self._offered)
        except submitit.core.utils.FailedJobError as error:
            raise UserError(f"Slurm refused the jobs: {str(error).strip()}", "Check the --slurm options.") from None
        self._submitted |= {handle.job_id: (job, handle) for job, handle in zip(self._offered, handles, strict=True)}
        self._offered = []

    def _lost(self) -> set[str]:
        """Jobs that two looks in a row did not find in the queue; a result can be slow to cross a shared disk."""
        if time.monotonic() - self._asked < QUEUE_SECONDS:
            return set()
        self._asked = time.monotonic()
        queue = subprocess.run(
            ["squeue", "--me", "--array", "--noheader", "--format=%i"], capture_output=True, text=True
        )
        before, self._absent = (
            self._absent,
            set() if queue.returncode else set(self._submitted) - set(queue.stdout.split()),
        )
        return before & self._absent

    def _outcome(self, job_id: str) -> JobResult:
        job, handle = self._submitted.pop(job_id)
        if handle.paths.result_pickle.exists():
            state, result = submitit.core.utils.pickle_load(handle.paths.result_pickle)
            if state == "success":
                return job, result
        reason = "Slurm ended it, perhaps for want of memory or time."
        record_failure(job, reason, f"See {handle.paths.stderr}")
        self._keep_logs = True
        return job, Failure(reason)

    def wait(self) -> list[JobResult]:
        if self._offered:
            self._submit()
        while True:
            lost = self._lost()
            ended = [
                i for i, (_, handle) in self._submitted.items() if i in lost or handle.paths.result_pickle.exists()
            ]
            if ended:
                return [self._outcome(job_id) for job_id in ended]
            time.sleep(POLL_SECONDS)

    def close(self) -> None:
        if self._submitted:
            subprocess.run(["scancel", *{job_id.split("_")[0] for job_id in self._submitted}], check=False)
        if not self._keep_logs:
            shutil.rmtree(self._folder, ignore_errors=True)
