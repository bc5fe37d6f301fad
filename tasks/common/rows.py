"""The table of rows that `labelled_cohort` works on: completed, split, and written as `cohort --csv`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.cohort import LABEL, names_after
from bench.core.splits import Split, Splitter
from bench.utils.columns import with_column, with_columns

from .labels import DAYS

_COLUMNS = {
    "patient_id": pa.string(),
    "visit_id": pa.string(),
    "time": pa.timestamp("us"),
    "label_time": pa.timestamp("us"),
    "since": pa.timestamp("us"),
    "split": pa.string(),
    "reason": pa.string(),
}


def completed(rows: pa.Table) -> pa.Table:
    """The rows with every optional column, in an order that depends only on what they say."""
    columns = {
        name: rows[name].cast(kind) if name in rows.column_names else pa.nulls(len(rows), kind)
        for name, kind in _COLUMNS.items()
    }
    return with_columns(rows, columns).sort_by([(name, "ascending") for name in ("patient_id", "time", "visit_id")])


def eligible(rows: pa.Table) -> pa.Table:
    return rows.filter(rows["reason"].is_null())


def excluding(rows: pa.Table, which: pa.Array, reason: str) -> pa.Table:
    """The rows, with this reason given to those of `which` that have none yet."""
    reasons = pc.coalesce(rows["reason"], pc.if_else(which, reason, pa.scalar(None, pa.string())))
    return with_column(rows, "reason", reasons)


def with_split(rows: pa.Table, splitter: Splitter) -> tuple[pa.Table, Split]:
    """Split the eligible rows. The result has the split's columns, and a reason for each row that it left out."""
    split, excluded = splitter.split(eligible(rows)), rows["reason"].is_valid().to_numpy()
    places = pa.array(np.cumsum(~excluded) - 1, mask=excluded)
    columns = {"split": pa.array(split.names, pa.string()), **split.columns}
    rows = with_columns(rows, {name: column.take(places) for name, column in columns.items()})
    for reason, which in split.left_out.items():
        rows = excluding(rows, pa.array(which).take(places), reason)
    return rows, split


def flow_of(rows: pa.Table, reasons: Sequence[str]) -> dict[str, int]:
    """How many rows each reason removed: first the given reasons in their order, and then any others."""
    removed = Counter(rows["reason"].drop_null().to_pylist())
    return {reason: removed[reason] for reason in (*reasons, *sorted(removed))}


def visits_of(rows: pa.Table) -> pa.Table:
    """The rows of `cohort --csv`. With a single label, the status tells its value."""
    names, included = names_after(LABEL, rows), rows["reason"].is_null()
    status = "included"
    if len(names) == 1:
        unknown = "censored" if DAYS + names[0] in rows.column_names else "unknown"
        status = pc.if_else(rows[LABEL + names[0]].cast(pa.bool_()), "positive", "negative").fill_null(unknown)
    columns = {
        "patient_id": rows["patient_id"],
        "visit_id": rows["visit_id"],
        "status": pc.if_else(included, status, "excluded"),
        "reason": rows["reason"],
        "split": pc.if_else(included, rows["split"], None),
        **({"fold": rows["fold"]} if "fold" in rows.column_names else {}),
        "time": rows["time"],
    }
    return pa.table(columns | {LABEL + name if name in columns else name: rows[LABEL + name] for name in names})
