"""A whole run: prepare every cohort, then train and report, through whichever executor was asked for."""

import logging
from contextlib import closing
from dataclasses import dataclass

from bench.core.registry import ENSEMBLE
from bench.harness.boards.load import Summary, summary_of
from bench.harness.boards.naming import empty_manifest
from bench.harness.execution.board_job import Report
from bench.harness.execution.jobs import Encode, Job, Prepare
from bench.harness.execution.scheduler import Executor, InProcess, schedule
from bench.harness.execution.status import Failure
from bench.harness.options import gpus
from bench.harness.plan import RunPlan, pending_jobs
from bench.harness.store.ground_truth import read_cohort_info
from bench.harness.store.manifest import read_manifest
from bench.harness.training.experiment import Experiment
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


def _executor(plan: RunPlan) -> Executor:
    options = plan.options
    if options.slurm:
        from bench.harness.execution.slurm import Slurm

        return Slurm(plan.store, options.slurm, options.threads)
    if (workers := options.chosen_workers()) == 1:
        return InProcess()
    from bench.harness.execution.workers import Workers

    return Workers(workers, gpus() if options.chosen_device() == "cuda" else 0)


def _prepare(plan: RunPlan, executor: Executor) -> tuple[list[Experiment], dict[str, Failure]]:
    """The experiments that can be trained on. Under `--task all`, one that cannot is left out, with its reason."""
    jobs = [job for job in map(Prepare, plan.experiments) if not job.done()]
    failures = schedule(jobs, executor, lambda job: job.experiment.task.card.name not in plan.named_tasks)
    mistakes = {key: failure.mistake for key, failure in failures.items() if failure.mistake}
    if mistakes and len(mistakes) == len(plan.experiments):
        raise next(iter(mistakes.values()))
    for experiment in plan.experiments:
        if experiment.key in mistakes:
            log.warning("%s is left out. %s", experiment.task.card.name, mistakes[experiment.key])
    others = {key: failure for key, failure in failures.items() if key not in mistakes}
    return [experiment for experiment in plan.experiments if experiment.key not in failures], others


def _check_cost(experiment: Experiment) -> None:
    from bench.harness.training.featurise import cohort_of
    from bench.learn.encoders import check_cost

    check_cost(cohort_of(experiment), experiment.features)


def run(plan: RunPlan) -> Finished:
    store, jobs, reports = plan.store, list[Job](), []
    with closing(_executor(plan)) as executor:
        experiments, failures = _prepare(plan, executor)
        for experiment in experiments:
            rows = plan.rows(experiment, read_cohort_info(store.results, experiment.key).has_text)
            pending = pending_jobs(experiment, rows)
            if any(isinstance(job, Encode) and job.input == "encoder" for job in pending):
                _check_cost(experiment)
            manifest, needs = empty_manifest(experiment, plan.options), tuple(job.key for job in pending)
            reports.append(Report(experiment, manifest, tuple(rows), plan.ensemble, needs=needs))
            jobs += [*pending, reports[-1]]
        failures |= schedule(jobs, executor if len(jobs) > len(reports) else InProcess())
    written = (read_manifest(store, report.manifest.location) for report in reports if report.key not in failures)
    asked = {row.name for report in reports for row in report.rows} | ({ENSEMBLE} if plan.ensemble else set())
    return Finished([summary_of(store, manifest) for manifest in written if manifest], asked, bool(failures))
