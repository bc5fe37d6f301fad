"""The cohort of new data, laid out as a stored run's training data was."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.core.records import Records, Source
from bench.core.registry import TASKS, Entry, names_a_file
from bench.core.task import TaskCard, TaskOptions
from bench.harness.inference.stored_run import StoredRun
from bench.harness.training.cohorts import build_cohort
from bench.records import read
from bench.utils.cache import Cache, digest
from bench.utils.columns import with_column
from bench.utils.names import in_category, normalise_name

OWN_TABLES = "custom"
_BY_DAY = """
SELECT * REPLACE (
    date_trunc('day', greatest(chart_time, store_time)) + INTERVAL 1 DAY AS store_time,
    NULL::TIMESTAMP AS chart_time, false AS date_only, NULL::VARCHAR AS visit_id
) FROM notes WHERE category IS DISTINCT FROM 'discharge summary'
"""


def task_for(run: StoredRun, given: str | None, sources: Sequence[Source], cache: Cache) -> Entry[TaskCard]:
    """The run's own task. Any run can score the user's tables, unless its task made its own use of their labels."""
    home, plain = run.manifest, TASKS.find(OWN_TABLES)
    tables = next((source for source in sources if source.kind in plain.card.sources), None)
    trained_on_tables = home.metadata.source_kind in plain.card.sources
    if tables and not (trained_on_tables and "labels" in read(tables, cache).tables):
        return plain
    if names_a_file(home.task) and not names_a_file(given or ""):
        raise UserError(f"This data needs the run's task, which came from {home.task}.", "Give its path to --task.")
    entry = TASKS.find(given or home.task)
    if entry.card.name != home.metadata.task:
        raise UserError(f"The model was trained on '{home.metadata.task}', not '{entry.card.name}'.", "Change --task.")
    return entry


def _by_day(records: Records) -> Records:
    """Each note at the midnight that ends its day, so that a day's notes form one step."""

    def write(folder: Path) -> None:
        with records.connect("notes") as database:
            database.sql(_BY_DAY).write_parquet(str(folder / "notes.parquet"))

    notes = records.cache.build("days", digest(records.source.key(records.cache), _BY_DAY), write) / "notes.parquet"
    return replace(records, tables={**records.tables, "notes": lambda items: notes})


def _present(records: Records, categories: tuple[str, ...]) -> tuple[str, ...]:
    """The withheld categories that these notes have. New notes may well lack one."""
    with records.connect("notes") as database:
        found = [name for (name,) in database.sql("SELECT DISTINCT category FROM notes").fetchall() if name]
    return tuple(name for name in categories if any(in_category(category, name) for category in found))


def _from_tables(run: StoredRun, source: Source, options: TaskOptions, cache: Cache) -> Cohort:
    records, layout = read(source, cache), run.layout
    options = replace(options, exclude_categories=_present(records, options.exclude_categories))
    if layout.traits.daily:
        records, options = _by_day(records), replace(options, max_steps=layout.longest)
    cohort: Cohort = TASKS.find(OWN_TABLES).load()().build(records, options)
    windows = pa.array(np.full(len(cohort.examples), layout.window))
    return replace(cohort, examples=with_column(cohort.examples, "window", windows), missing=())


def _with_labels(cohort: Cohort, names: tuple[str, ...]) -> Cohort:
    """The cohort with the trained labels, in their order."""
    if not cohort.label_names:
        return cohort
    theirs = [normalise_name(name) for name in cohort.label_names]
    if absent := [name for name in names if normalise_name(name) not in theirs]:
        raise UserError(
            f"The labels have no column '{absent[0]}', which the model predicts.",
            "Add or rename it, or give the notes without labels.",
        )
    values = cohort.labels()[:, [theirs.index(normalise_name(name)) for name in names]]
    labels = pa.FixedSizeListArray.from_arrays(values.ravel(), len(names))
    return replace(cohort, label_names=names, examples=with_column(cohort.examples, "labels", labels))


def new_cohort(run: StoredRun, task: Entry[TaskCard], source: Source, terminology: Path | None, cache: Cache) -> Cohort:
    """Every example is a test example. Without labels there is one at each step."""
    options = replace(run.manifest.task_options, terminology=terminology)
    if task.card.name == OWN_TABLES:
        cohort = _from_tables(run, source, options, cache)
    else:
        every_midnight = run.layout.traits.daily and options.protocol == "strict" and source.kind != "chronologies"
        cohort = build_cohort(
            task, source, replace(options, train_on="midnights") if every_midnight else options, cache
        )
    if cohort.missing:
        raise UserError(f"'{task.card.name}' needs {', '.join(cohort.missing)}, which --data lacks.", "Add it.")
    if run.layout.has_text != (cohort.notes is not None) and not terminology:
        theirs = "notes" if run.layout.has_text else "CANTRIP's files of observations"
        raise UserError(f"The model was trained on {theirs}, and knows no term of this data.", f"Give it {theirs}.")
    if not len(cohort.examples):
        raise UserError("The data gives no example to score.", "`cohort` shows what each rule left out.")
    traits = replace(run.layout.traits, forecast=cohort.traits.forecast)
    examples = with_column(cohort.examples, "split", pa.repeat("test", len(cohort.examples)))
    return _with_labels(replace(cohort, examples=examples, traits=traits), run.layout.label_names)
