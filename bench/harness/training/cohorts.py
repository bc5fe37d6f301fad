"""Builds each fold's cohort once, and maps it from the store afterwards."""

import shutil
from dataclasses import replace
from pathlib import Path

from bench.core import versions
from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.core.events import events_file
from bench.core.records import Records, Source
from bench.core.registry import Entry
from bench.core.task import TaskCard, TaskOptions
from bench.harness.store.cohort_files import COHORTS, has_cohort, kept_events, load_cohort, save_cohort
from bench.harness.training.experiment import Experiment
from bench.records import read
from bench.text import rules_key
from bench.utils.cache import Cache
from bench.utils.serialise import digest


def content_of(option: str, path: Path | None, cache: Cache) -> str | None:
    """The content hash of the file that an option names."""
    if path is not None and not path.exists():
        raise UserError(f"{path} does not exist.", f"Check the path given to {option}.")
    return None if path is None else cache.content(path)


def cohorts_key(cache: Cache, task: Entry[TaskCard], source: Source, options: TaskOptions) -> str:
    """A hash of all that decides the cohorts of a task, in every fold."""
    if options.split_file and not task.card.split_file:
        raise UserError(
            f"The task '{task.card.name}' does not follow --split-file.",
            "Leave it out. Your own labels can have a column named split.",
        )
    return digest(
        versions.COHORT,
        versions.TEXT,
        rules_key(),
        task.card.name,
        task.source_hash(),
        source.key(cache),
        replace(options, terminology=None, split_file=None, fold=0),
        content_of("--terminology", options.terminology, cache),
        content_of("--split-file", options.split_file, cache),
    )


def check_unchanged(experiment: Experiment) -> None:
    """Refuse to go on if an input was edited during the run, since the result would be stored under the old key."""
    task = experiment.task
    if cohorts_key(experiment.store.cache, task, experiment.source, experiment.options) != experiment.cohorts_key:
        raise UserError(f"The data, terminology or code of '{task.card.name}' changed during the run.", "Run it again.")


def build_cohort(task: Entry[TaskCard], records: Records, options: TaskOptions) -> Cohort:
    """From records to a cohort, for `run`, `cohort` and `predict` alike."""
    from bench.text.markup.notes import with_plain_notes

    cohort: Cohort = task.load()().build(with_plain_notes(records), options)
    asked = options.split_by or options.split_date or (options.folds or 1) > 1
    if asked and not (options.trained_on or cohort.split_kind or cohort.folds > 1):
        raise UserError(
            f"The task '{task.card.name}' makes its own split, and ignores --folds, --split-by or --split-date.",
            "Leave the option out, or build the task's cohort with `labelled_cohort`.",
        )
    return cohort


def cohort_of(experiment: Experiment) -> Cohort:
    """The fold's stored cohort, built if need be. So every job reads the same one, whatever is edited meanwhile."""
    store, key = experiment.store, experiment.key

    def make(folder: Path) -> None:
        records = read(experiment.source, store.cache)
        save_cohort(store, build_cohort(experiment.task, records, experiment.options), folder)
        check_unchanged(experiment)

    if not has_cohort(store, key):
        if store.results.has(COHORTS, key):  # building it again brings its notes back
            shutil.rmtree(store.results.path(COHORTS, key), ignore_errors=True)
        store.results.build(COHORTS, key, make)
    cohort = load_cohort(store, key)
    if (events := cohort.events) is None:
        return cohort

    def convert() -> Path:
        file = events_file(read(experiment.source, store.cache), events.tables, events.query, events.key)
        check_unchanged(experiment)
        return file

    return replace(cohort, events=kept_events(store, replace(events, file=convert)))
