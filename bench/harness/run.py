"""A whole run: prepare every cohort, then train and report, through whichever executor was asked for."""

import logging
from contextlib import closing
from dataclasses import dataclass

from bench.core.registry import ENSEMBLE
from bench.harness.activity import Failure
from bench.harness.answers import read_facts
from bench.harness.boards import Summary, summary_of
from bench.harness.jobs import Encode, Job, Prepare
from bench.harness.manifest import read_manifest
from bench.harness.naming import empty_manifest
from bench.harness.options import gpus
from bench.harness.plan import Request, pending_jobs
from bench.harness.problem import Problem
from bench.harness.reporting import Report
from bench.harness.scheduler import Executor, InProcess, schedule
from bench.report.console import json_rows
from bench.report.names import Json

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Finished:
    summaries: list[Summary]
    asked: set[str]
    """The rows that this run asked for. A board also has those of earlier runs."""
    failed: bool

    def rows(self) -> list[Json]:
        """What `run --json` prints."""
        return [row for summary in self.summaries for row in json_rows(summary) if row["model"] in self.asked]


def _executor(request: Request) -> Executor:
    options = request.options
    if options.slurm:
        from bench.harness.slurm import Slurm

        return Slurm(request.store, options.slurm, options.threads)
    if (workers := options.chosen_workers()) == 1:
        return InProcess()
    from bench.harness.workers import Workers

    return Workers(workers, gpus() if options.chosen_device() == "cuda" else 0)


def _prepare(request: Request, executor: Executor) -> tuple[list[Problem], dict[str, Failure]]:
    """The problems that can be trained on. Under `--task all`, one that cannot is left out, with its reason."""
    jobs = [job for job in map(Prepare, request.problems) if not job.done()]
    failures = schedule(jobs, executor, lambda job: job.problem.task.card.name not in request.named_tasks)
    mistakes = {key: failure.mistake for key, failure in failures.items() if failure.mistake}
    if mistakes and len(mistakes) == len(request.problems):
        raise next(iter(mistakes.values()))
    for problem in request.problems:
        if problem.key in mistakes:
            log.warning("%s is left out. %s", problem.task.card.name, mistakes[problem.key])
    others = {key: failure for key, failure in failures.items() if key not in mistakes}
    return [problem for problem in request.problems if problem.key not in failures], others


def _check_cost(problem: Problem) -> None:
    from bench.harness.inputs import cohort_of
    from bench.learn.encoders import check_cost

    check_cost(cohort_of(problem), problem.features)


def run(request: Request) -> Finished:
    store, jobs, reports = request.store, list[Job](), []
    with closing(_executor(request)) as executor:
        problems, failures = _prepare(request, executor)
        for problem in problems:
            rows = request.rows(problem, read_facts(store.results, problem.key).has_text)
            pending = pending_jobs(problem, rows)
            if any(isinstance(job, Encode) and job.input == "encoder" for job in pending):
                _check_cost(problem)
            manifest, needs = empty_manifest(problem, request.options), tuple(job.key for job in pending)
            reports.append(Report(problem, manifest, tuple(rows), request.ensemble, needs=needs))
            jobs += [*pending, reports[-1]]
        failures |= schedule(jobs, executor if len(jobs) > len(reports) else InProcess())
    written = (read_manifest(store, report.manifest.location) for report in reports if report.key not in failures)
    asked = {row.name for report in reports for row in report.rows} | ({ENSEMBLE} if request.ensemble else set())
    return Finished([summary_of(store, manifest) for manifest in written if manifest], asked, bool(failures))
