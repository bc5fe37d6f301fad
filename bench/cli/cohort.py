"""`cohort`: who is in a task's cohort, and why the others are not."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bench.cli.options import (
    OUT,
    Columns,
    Data,
    DateOrder,
    Encoding,
    Out,
    Protocol,
    Terminology,
    TimeZone,
    read_options,
    refuse_overwriting,
)
from bench.cli.task_options import ExcludeCategory, Gap, MaxSteps, SplitFile, TrainOn
from bench.core.registry import TASKS
from bench.core.task import TaskOptions

if TYPE_CHECKING:
    from bench.core.cohort import Cohort


def _counts(heading: str, counts: Mapping[str, int]) -> Iterator[str]:
    if counts:
        yield f"\n{heading}"
        yield from (f"{count:>12,}  {what}" for what, count in counts.items())


def _describe(cohort: Cohort) -> Iterator[str]:
    """The flow from the source's visits to the examples, then what was not used or not there."""
    statuses = Counter(cohort.visits["status"].to_pylist())
    removed = {f"excluded: {reason}": count for reason, count in cohort.flow.items()}
    remaining = {status: statuses[status] for status in sorted(statuses, reverse=True) if status != "excluded"}
    yield from _counts("Visits", {"in the source": len(cohort.visits), **removed, **(remaining or {"remain": 0})})
    splits = Counter(cohort.examples["split"].to_pylist())
    yield from _counts("Examples", {split: splits[split] for split in ("train", "valid", "test")})
    yield from _counts("Rows that were not used", cohort.row_counts)
    if cohort.remarks:
        yield from ("", *cohort.remarks)
    if cohort.missing:
        yield f"\nMissing: {', '.join(cohort.missing)}. `run` needs them."


def cohort(
    task: Annotated[str, Option(help="One task: a name, path/to/file.py:Class, or an outcome's TOML file.")],
    data: Data = None,
    protocol: Protocol = "strict",
    out: Out = OUT,
    csv: Annotated[Path | None, Option(help="Write a row for each visit to this file. It holds patient ids.")] = None,
    terminology: Terminology = None,
    split_file: SplitFile = None,
    train_on: TrainOn = "admissions",
    max_steps: MaxSteps = None,
    gap: Gap = 0.0,
    exclude_category: ExcludeCategory = None,
    columns: Columns = None,
    date_order: DateOrder = None,
    encoding: Encoding = "utf-8",
    time_zone: TimeZone = None,
) -> None:
    """Build a task's cohort, and show how many visits each rule removed."""
    from bench.harness.store.folder import Store
    from bench.harness.training.cohorts import build_cohort
    from bench.harness.training.sources import source_for
    from bench.utils.csv_writer import write_csv

    entry = TASKS.find(task)
    store = Store.open(out)
    source = source_for(entry.card, data, read_options(columns, date_order, encoding, time_zone), store.cache)
    csv = csv and csv.expanduser()
    refuse_overwriting([*source.files.values(), terminology, split_file], csv)
    options = TaskOptions(protocol, terminology, split_file, train_on, max_steps, gap, tuple(exclude_category or ()))
    built = build_cohort(entry, source, options, store.cache)
    made_up = " (invented patients)" if source.synthetic else ""
    heading = f"{entry.card.name} on {source.name}{made_up}, {built.traits.protocol} protocol"
    print(heading, *_describe(built), sep="\n", file=sys.stderr)
    if csv:
        write_csv(built.visits, csv)
