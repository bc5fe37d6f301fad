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
    from bench.harness.store.reviews import RulePrecision


def _counts(heading: str, counts: Mapping[str, int]) -> Iterator[str]:
    if counts:
        yield f"\n{heading}"
        yield from (f"{count:>12,}  {what}" for what, count in counts.items())


def _evidence(counts: Mapping[str, int]) -> Iterator[str]:
    """The share of the positives with each kind of evidence, and then with each set of kinds."""
    kinds, total = Counter[str](), sum(counts.values())
    for names, count in counts.items():
        kinds.update(dict.fromkeys(names.split(" + "), count))
    for heading, shown in (
        ("Evidence of the positives", dict(kinds.most_common())),
        ("The same, by combination", counts),
    ):
        yield from _counts(heading, {f"{count / total:>4.0%}  {what}": count for what, count in shown.items()})


def _precisions(precisions: Sequence[RulePrecision]) -> Iterator[str]:
    yield "\nChart review: right of reviewed, and precision with its 95% interval"
    yield from (f"{f'{each.right} of {each.reviewed}':>12}  {each}  {each.kind}: {each.rule}" for each in precisions)


def _describe(folds: Sequence[Cohort], visits: pa.Table) -> Iterator[str]:
    """The flow from the source's visits to the examples, then what was not used or not there."""
    from bench.harness.training.leaks import find_leaks
    from bench.report.split_sizes import split_sizes_text

    cohort = folds[0]
    statuses, reasons = (Counter(visits[column].to_pylist()) for column in ("status", "reason"))
    removed = {f"excluded: {reason}": reasons[reason] for fold in folds for reason in fold.flow}
    remaining = {status: statuses[status] for status in sorted(statuses, reverse=True) if status != "excluded"}
    yield from _counts("Visits", {"in the source": len(visits), **removed, **(remaining or {"remain": 0})})
    yield from _evidence(cohort.evidence)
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
    review: Annotated[
        Path | None, Option(help="Write a sample of the labels' evidence to this file, for review. It quotes notes.")
    ] = None,
    reviewed: Annotated[
        Path | None, Option(help="Read a review's verdicts, and give each rule's precision. Boards then quote it.")
    ] = None,
    task_options: TaskOptions = DEFAULT_TASK_OPTIONS,
    columns: Columns = None,
    date_order: DateOrder = None,
    encoding: Encoding = "utf-8",
    time_zone: TimeZone = None,
) -> None:
    """Build a task's cohort, and show how many visits each rule removed."""
    from bench.core.pooling import examples_table, pooled_visits
    from bench.harness.review import read_review, write_review
    from bench.harness.store.folder import Store
    from bench.harness.training.cohorts import build_cohort
    from bench.harness.training.sources import source_for
    from bench.records import read
    from bench.utils.csv_writer import write_csv

    entry = TASKS.find(task)
    store = Store.open(out)
    source = source_for(entry.card, data, read_options(columns, date_order, encoding, time_zone), store.cache)
    csv, examples, review, reviewed = (path and path.expanduser() for path in (csv, examples, review, reviewed))
    inputs = [*source.files.values(), task_options.terminology, task_options.split_file, reviewed]
    refuse_overwriting(inputs, csv, examples, review)
    records = read(source, store.cache)
    first = build_cohort(entry, records, task_options)
    later = (replace(task_options, fold=fold) for fold in range(1, first.folds))
    folds = [first, *(build_cohort(entry, records, options) for options in later)]
    visits = pooled_visits(folds)
    made_up = " (invented patients)" if source.synthetic else ""
    heading = f"{entry.card.name} on {source.name}{made_up}, {first.traits.protocol} protocol"
    recognised = _counts("Recognised", records.recognised())
    print(heading, *recognised, *_describe(folds, visits), sep="\n", file=sys.stderr)
    if csv:
        write_csv(visits, csv)
    if examples:
        write_csv(examples_table(folds), examples)
    if review:
        count = write_review(first, review, source.options)
        print(f"\n{review} has {count:,} items. Answer each question with yes or no under `verdict`.", file=sys.stderr)
    if reviewed:
        print(*_precisions(read_review(store, first, reviewed, source.options)), sep="\n", file=sys.stderr)
