"""Withholds small counts of the cohort's flow, and the sizes from which they could be worked out."""

from dataclasses import replace

from bench.core.privacy import MIN_PATIENTS
from bench.core.results import BoardMetadata, Count
from bench.report.privacy.guard import few
from bench.report.summary import Summary

HIDDEN = Count(None, None)


def withhold_sizes(summary: Summary, people: int) -> Summary:
    """The summary without its small counts. `people` is the number of people in the scored split."""
    metadata = _withhold_flow(summary.metadata, few(people))
    unused = {cause: None if few(rows or 0) else rows for cause, rows in metadata.unused_rows.items()}
    summary = replace(summary, metadata=replace(metadata, unused_rows=unused))
    included, splits = metadata.included, summary.table_one
    if included.visits is None or included.patients is None:  # speeds times seconds are the sizes of the splits
        rows = [
            replace(row, cost=row.cost and replace(row.cost, trained_per_second=None, predicted_per_second=None))
            for row in summary.rows
        ]
        return replace(summary, rows=rows, table_one=[split for split in splits if split.split == metadata.split])
    gaps = included.patients - sum(s.people for s in splits), included.visits - sum(s.total.examples for s in splits)
    return replace(summary, table_one=splits[1:]) if len(splits) > 1 and any(few(abs(g)) for g in gaps) else summary


def _withhold_flow(metadata: BoardMetadata, small_split: bool) -> BoardMetadata:
    """A source's size is often public, so the withheld counts must be several, and too many to take apart.

    Further counts are taken from the last rule backwards: another task's board may show the first rules, and the
    smallest count would be bounded by those still shown. The cohort is withheld with a small scored split, which is a
    known share of it.
    """
    counts = [*reversed(list(metadata.flow.items())), (None, metadata.included)]
    patients = {rule: count.patients or 0 for rule, count in counts if count.visits}
    hidden = {rule for rule, size in patients.items() if few(size) or (small_split and rule is None)}
    for rule in patients if hidden else ():
        if len(hidden) < 2 or sum(patients[each] for each in hidden) < MIN_PATIENTS + len(hidden):
            hidden.add(rule)
    flow = {rule: HIDDEN if rule in hidden else count for rule, count in metadata.flow.items()}
    return replace(metadata, flow=flow, included=HIDDEN if None in hidden else metadata.included)
