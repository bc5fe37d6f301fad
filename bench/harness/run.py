"""A whole run: prepare every cohort, then train and report, through whichever executor was asked for."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from bench.core.errors import unknown_name
from bench.core.registry import ENSEMBLE
from bench.harness.boards.load import summary_of
from bench.harness.boards.naming import empty_manifest
from bench.harness.execution.board_job import BoardJob, RowJobs
from bench.harness.execution.execute import Failure
from bench.harness.execution.jobs import FeaturiseJob, Job, PrepareJob
from bench.harness.execution.scheduler import Executor, InProcess, schedule
from bench.harness.plan import RunPlan, pending_jobs
from bench.harness.store.manifest import read_manifest
from bench.harness.training.cohorts import cohort_of
from bench.harness.training.experiment import Experiment
from bench.learn.hardware import find_gpus
from bench.report.console import json_rows
from bench.report.split_sizes import split_sizes_text
from bench.report.summary import Summary

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunResult:
    summaries: list[Summary]
    asked: set[str]
    """The rows that this run asked for. A board also has those of earlier runs."""
    failed: bool

    def rows(self) -> list[dict[str, Any]]:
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

    return Workers(workers, find_gpus().count if options.chosen_device() == "cuda" else 0)


def _prepare(plan: RunPlan, executor: Executor) -> tuple[list[Experiment], bool]:
    """The first fold of each task that can be trained on, and whether a job failed unexpectedly.

    Under `--task all`, a task that the data does not suit is left out, with its reason.
    """
    failures: dict[str, Failure] = {}

    def prepare(folds: Sequence[Experiment]) -> list[Experiment]:
        jobs = [job for job in map(PrepareJob, folds) if not job.done()]
        failed = schedule(jobs, executor, lambda job: job.experiment.task.card.name not in plan.named_tasks)
        failures.update({fold.task.card.name: failed[fold.key] for fold in folds if fold.key in failed})
        return [first for first in plan.experiments if first.task.card.name not in failures]

    ready = prepare([fold for first in prepare(plan.experiments) for fold in first.folds()[1:]])
    unsuited = {task: failure.user_error for task, failure in failures.items() if failure.user_error}
    if unsuited and len(unsuited) == len(plan.experiments):
        raise next(iter(unsuited.values()))
    for task, error in unsuited.items():
        log.warning("%s is left out. %s", task, error)
    return ready, len(failures) > len(unsuited)


def _describe(first: Experiment) -> None:
    """Say what is known of the data on every run, before the training that may take hours."""
    task, info = first.task.card.name, first.info()
    log.info("%s: the labels are %s.", task, ", ".join(info.layout.label_names))
    log.info("%s", split_sizes_text(info.layout.label_names, [fold.info().sizes for fold in first.folds()]))
    for remark in info.remarks:
        log.info("%s: %s", task, remark)
    for cause, count in info.unused_rows.items():
        log.warning("%s: not used: %s %s.", task, f"{count:,}", cause)
    for leak in info.leaks:
        log.warning("%s: %s", task, leak)


def _outside_rows(plan: RunPlan, folds: list[Experiment]) -> Iterator[RowJobs]:
    """The rows of `--predictions`. They are made first, so that a fault in a file is told before any training."""
    for name, path in plan.options.predictions.items():
        from bench.harness.training.outside import outside_row

        yield RowJobs(outside_row(name, path, folds, plan.options.seeds, plan.options.read))


def _check_costs(first: Experiment, pending: list[Job]) -> None:
    """Refuse a pretrained model that would take days on this CPU. Each input that it makes is checked once."""
    from bench.learn.encoders import check_cost

    jobs = {(job.input, job.experiment.pretrained(job.input)): job for job in pending if isinstance(job, FeaturiseJob)}
    for (input, model), job in jobs.items():
        if model:
            check_cost(cohort_of(first), job.experiment.features, input, first.store.cache)


def _check_descriptions(plan: RunPlan, experiments: list[Experiment]) -> None:
    labels = [name for first in experiments for name in first.info().layout.label_names]
    for name in plan.options.descriptions:
        if name not in labels:
            raise unknown_name("label for --describe", name, labels)


def run(plan: RunPlan) -> RunResult:
    store, jobs, boards = plan.store, list[Job](), list[BoardJob]()
    with closing(_executor(plan)) as executor:
        experiments, failed = _prepare(plan, executor)
        _check_descriptions(plan, experiments)
        for first in experiments:
            _describe(first)
            folds = first.folds()
            rows = [*_outside_rows(plan, folds), *plan.rows(folds, first.info())]
            pending = pending_jobs(rows)
            _check_costs(first, pending)
            manifest, needs = empty_manifest(folds, plan.options, plan.encoders), tuple(job.key for job in pending)
            boards.append(BoardJob(first, manifest, tuple(rows), plan.ensemble, needs=needs))
            jobs += [*pending, boards[-1]]
        failures = schedule(jobs, executor if len(jobs) > len(boards) else InProcess())
    written = (read_manifest(store, board.manifest.location) for board in boards if board.key not in failures)
    asked = {planned.row.model for board in boards for planned in board.rows} | ({ENSEMBLE} if plan.ensemble else set())
    return RunResult([summary_of(store, manifest) for manifest in written if manifest], asked, failed or bool(failures))
