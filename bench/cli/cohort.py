"""`cohort`: who is in a task's cohort, and why the others are not."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bench.cli.options import OUT, Columns, Data, DateOrder, Encoding, Out, TimeZone, read_options, refuse_overwriting
from bench.cli.task_options import DEFAULT_TASK_OPTIONS, with_task_options
from bench.core.registry import TASKS
from bench.core.task import TaskOptions

if TYPE_CHECKING:
    import pyarrow as pa

    from bench.core.cohort import Cohort


def _counts(heading: str, counts: Mapping[str, int]) -> Iterator[str]:
    if counts:
        yield f"\n{heading}"
        yield from (f"{count:>12,}  {what}" for what, count in counts.items())


def _describe(folds: Sequence[Cohort], visits: pa.Table) -> Iterator[str]:
    """The flow from the source's visits to the examples, then what was not used or not there."""
    from bench.harness.training.leaks import find_leaks
    from bench.report.split_sizes import split_sizes_text

    cohort = folds[0]
    statuses, reasons = (Counter(visits[column].to_pylist()) for column in ("status", "reason"))
    removed = {f"excluded: {reason}": reasons[reason] for fold in folds for reason in fold.flow}
    remaining = {status: statuses[status] for status in sorted(statuses, reverse=True) if status != "excluded"}
    yield from _counts("Visits", {"in the source": len(visits), **removed, **(remaining or {"remain": 0})})
    yield f"\n{split_sizes_text(cohort.label_names, [fold.split_sizes() for fold in folds])}"
    yield from _counts("Rows that were not used", cohort.row_counts)
    if cohort.remarks:
        yield from ("", *cohort.remarks)
    if leaks := find_leaks(cohort):
        yield from ("", *map(str, leaks))
    if cohort.missing:
        yield f"\nMissing: {', '.join(cohort.missing)}. `run` needs them."


@with_task_options
def cohort(
    task: Annotated[str, Option(help="One task: a name, path/to/file.py:Class, or an outcome's TOML file.")],
    data: Data = None,
    out: Out = OUT,
    csv: Annotated[Path | None, Option(help="Write a row for each visit to this file. It holds patient ids.")] = None,
    examples: Annotated[
        Path | None, Option(help="Write each example with its split and labels to this file. It holds patient ids.")
    ] = None,
    task_options: TaskOptions = DEFAULT_TASK_OPTIONS,
    columns: Columns = None,
    date_order: DateOrder = None,
    encoding: Encoding = "utf-8",
    time_zone: TimeZone = None,
) -> None:
    """Build a task's cohort, and show how many visits each rule removed."""
    from bench.core.pooling import examples_table, pooled_visits
    from bench.harness.store.folder import Store
    from bench.harness.training.cohorts import build_cohort
    from bench.harness.training.leaks import find_leaks
    from bench.harness.training.sources import source_for
    from bench.records import read
    from bench.utils.csv_writer import write_csv

    entry = TASKS.find(task)
    store = Store.open(out)
    source = source_for(entry.card, data, read_options(columns, date_order, encoding, time_zone), store.cache)
    csv, examples = csv and csv.expanduser(), examples and examples.expanduser()
    refuse_overwriting([*source.files.values(), task_options.terminology, task_options.split_file], csv, examples)
    records = read(source, store.cache)
    first = build_cohort(entry, records, task_options)
    later = (replace(task_options, fold=fold) for fold in range(1, first.folds))
    folds = [first, *(build_cohort(entry, records, options) for options in later)]
    visits = pooled_visits(folds)
    made_up = " (invented patients)" if source.synthetic else ""
    heading = f"{entry.card.name} on {source.name}{made_up}, {first.traits.protocol} protocol"
    print(heading, *_describe(folds, visits), *find_leaks(first), sep="\n", file=sys.stderr)
    if csv:
        write_csv(visits, csv)
    if examples:
        write_csv(examples_table(folds), examples)
