"""The cohort of new data, built by a stored run's own task and options."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.core.records import ReadOptions, Source
from bench.core.registry import TASKS, Entry, is_outcome, names_a_file
from bench.core.task import TaskCard
from bench.core.trained import as_trained
from bench.harness.inference.stored_run import StoredRun
from bench.harness.training.cohorts import build_cohort
from bench.harness.training.sources import source_for
from bench.records import read, recognise
from bench.utils.cache import Cache

OWN_TABLES = "custom"


def _task(
    run: StoredRun, given: str | None, sources: Sequence[Source], cache: Cache, labelled: bool
) -> Entry[TaskCard]:
    """The run's own task. Any run can score the user's tables, unless its task read their labels or events."""
    home, plain = run.manifest, TASKS.find(OWN_TABLES)
    tables = next((source for source in sources if source.kind in plain.card.sources), None)
    trained_on_tables = home.metadata.source_kind in plain.card.sources
    used = "events" if is_outcome(home.task) else "labels" if labelled else None
    if tables and not (trained_on_tables and used in read(tables, cache).tables):
        return plain
    if names_a_file(home.task) and not names_a_file(given or ""):
        raise UserError(f"This data needs the run's task, which came from {home.task}.", "Give its path to --task.")
    entry = TASKS.find(given or home.task)
    if entry.card.name != home.metadata.task:
        raise UserError(f"The model was trained on '{home.metadata.task}', not '{entry.card.name}'.", "Change --task.")
    return entry


def new_cohort(
    run: StoredRun,
    given_task: str | None,
    data: Sequence[Path],
    reading: ReadOptions,
    terminology: Path | None,
    cache: Cache,
    labelled: bool,
    as_of: datetime | None = None,
) -> tuple[Source, Cohort]:
    """Every example is a test example. Where the user's labels are absent or not wanted, there is one at each step."""
    layout, task = run.layout, _task(run, given_task, recognise(data, reading), cache, labelled)
    records = read(source_for(task.card, data, reading, cache), cache)
    options = replace(run.manifest.task_options, terminology=terminology, trained_on=layout)
    if task.card.name == OWN_TABLES:
        if not layout.is_format_1:  # the run's own task may have set these
            options = replace(options, exclude_categories=layout.withheld, max_steps=layout.max_steps)
            options = replace(options, horizon=layout.traits.horizon)
        if not labelled:
            records = replace(records, tables={name: t for name, t in records.tables.items() if name != "labels"})
        if "labels" not in records.tables:  # examples are then made for what this row reads
            own = replace(layout, has_structured=layout.has_structured and run.row.reads != "notes")
            options = replace(options, trained_on=own, as_of=as_of.isoformat() if as_of else None)
    if records.source.kind == "tables" and "notes" in records.missing and run.row.reads in ("notes", "both"):
        raise UserError("The model reads the table 'notes', which this data lacks.", "Add it.")
    cohort = as_trained(build_cohort(task, records, options), layout)
    if cohort.missing:
        raise UserError(f"'{task.card.name}' needs {', '.join(cohort.missing)}, which --data lacks.", "Add it.")
    if layout.has_text != (cohort.notes is not None) and not terminology:
        theirs = "notes" if layout.has_text else "CANTRIP's files of observations"
        raise UserError(f"The model was trained on {theirs}, and knows no term of this data.", f"Give it {theirs}.")
    if not len(cohort.examples):
        raise UserError("The data gives no example to score.", "`cohort` shows what each rule left out.")
    return records.source, cohort
