"""The label columns of a task's rows: checked, cut at a horizon, weighted and packed for a cohort.

A task gives `label:NAME` (0, 1, or null for unknown) and, for a censored outcome, `days:NAME`. `at_horizon` moves the
event to `event:NAME`, so that `label:NAME` says whether it happened within the horizon. `weighted` adds `weight:NAME`.
Where `competing:NAME` is true, follow-up ended with an event that rules the outcome out, so the label is a known 0.
"""

from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bench.core.cohort import LABEL, names_after
from bench.core.errors import UserError
from bench.core.records import CLASS_MARK
from bench.core.task import TaskOptions
from bench.scoring.censoring import ShortFollowUpError, censoring_weights
from bench.utils.columns import list_column, with_columns

DAYS, EVENT, WEIGHT, COMPETING = "days:", "event:", "weight:", "competing:"
_NUMERIC = (pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)


def _flags(values: NDArray[np.bool_], known: NDArray[np.bool_]) -> pa.Array:
    return pa.array(values.astype(np.int8), mask=~known)


def _numbers(column: pa.ChunkedArray) -> NDArray[np.float64]:
    """A column as floats, with NaN for null."""
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy())


def checked_labels(rows: pa.Table) -> pa.Table:
    """The rows with int8 labels. NaN is unknown, and any other value but 0 and 1 is refused."""
    columns = {}
    for name in names_after(LABEL, rows):
        column = rows[LABEL + name]
        values = _numbers(column) if any(is_kind(column.type) for is_kind in _NUMERIC) else np.array([-1.0])
        if not (np.isnan(values) | (values == 0) | (values == 1)).all():
            raise UserError(
                f"The label '{name}' has values other than 0 and 1.",
                "Give 0 or 1 as numbers or booleans, or null where it is unknown. Give each class a label of its own.",
            )
        columns[LABEL + name] = _flags(values == 1, ~np.isnan(values))
    return with_columns(rows, columns)


def check_known(rows: pa.Table, options: TaskOptions) -> None:
    """Refuse to train on a label that is blank in every row."""
    included = rows["reason"].is_null()
    for name in names_after(LABEL, rows) if pc.any(included).as_py() and not options.trained_on else ():
        if DAYS + name not in rows.column_names and not pc.count(rows[LABEL + name].filter(included)).as_py():
            raise UserError(f"The label '{name}' is blank in every row.", "Fill it in, or remove its column.")


def classes_of(rows: pa.Table) -> tuple[str, ...]:
    """The labels that are named `COLUMN=CLASS` for one column, if each row that knows them has exactly one."""
    marked = [name for name in names_after(LABEL, rows) if CLASS_MARK in name]
    names = [name for name in marked if name.partition(CLASS_MARK)[0] == marked[-1].partition(CLASS_MARK)[0]]
    counts = sum((_numbers(rows[LABEL + name]) for name in names), np.zeros(len(rows)))
    return tuple(names) if (np.isnan(counts) | (counts == 1)).all() else ()


def _days_to_split_date(rows: pa.Table, options: TaskOptions) -> NDArray[np.float64]:
    """How long each row may be followed. It is endless but for the rows before a split date."""
    if options.trained_on or not options.split_date:
        return np.full(len(rows), np.inf)
    days = (np.datetime64(options.split_date) - rows["time"].to_numpy()) / np.timedelta64(1, "D")
    return np.asarray(np.where(days > 0, days, np.inf))


def _censored(rows: pa.Table, name: str, options: TaskOptions) -> dict[str, pa.Array]:
    """The label, event and days of one censored outcome."""
    if options.horizon is None:
        raise UserError(
            f"The label '{name}' comes with days of follow-up, so it is a censored outcome and needs a horizon.",
            "Add --horizon DAYS, to predict the event within that many days.",
        )
    event, days = _numbers(rows[LABEL + name]), _numbers(rows[DAYS + name])
    known = ~np.isnan(event) & rows["reason"].is_null().to_numpy()
    if not (np.isfinite(days) & (days >= 0))[known].all():
        raise UserError(
            f"The days of the label '{name}' are missing or negative in some rows.",
            "Give the days to the event, or to the last follow-up if there was none.",
        )
    followed = np.where(known, np.minimum(days, _days_to_split_date(rows, options)), np.nan)
    happened = (event == 1) & (days == followed)
    case = happened & (followed <= options.horizon)
    competing = _numbers(rows[COMPETING + name]) == 1 if COMPETING + name in rows.column_names else False
    ruled_out = competing & (days == followed)
    return {
        LABEL + name: _flags(case, case | ruled_out | (followed >= options.horizon)),
        COMPETING + name: pa.array(ruled_out),
        EVENT + name: _flags(happened, known),
        DAYS + name: pa.array(followed),
    }


def at_horizon(rows: pa.Table, options: TaskOptions) -> pa.Table:
    """The rows with each censored outcome as a label at the horizon, and with `label_time` filled in.

    Follow-up that begins before a split date ends there. Any other label is known only once the horizon has passed.
    """
    censored = names_after(DAYS, rows)
    columns = {column: values for name in censored for column, values in _censored(rows, name, options).items()}
    ahead = (options.horizon or 0) if len(censored) < len(names_after(LABEL, rows)) else 0
    columns["label_time"] = pc.coalesce(rows["label_time"], pc.add(rows["time"], timedelta(days=ahead)))
    return with_columns(rows, columns)


def _weights(days: NDArray[np.float64], event: NDArray[np.bool_], options: TaskOptions) -> NDArray[np.float64]:
    assert options.horizon
    try:
        return censoring_weights(days, event, options.horizon)
    except ShortFollowUpError as error:
        if options.trained_on:  # `predict` takes the horizon from the stored run
            raise ShortFollowUpError(error.cause, "Give the notes without labels.") from None
        raise


def weighted(rows: pa.Table, options: TaskOptions) -> pa.Table:
    """The split rows with their censoring weights. The test rows' come from the test rows, and change no others."""
    included, columns = rows["reason"].is_null().to_numpy(), {}
    test = rows["split"].to_numpy() == "test"
    for name in names_after(DAYS, rows):
        days, event, weights = _numbers(rows[DAYS + name]), _numbers(rows[EVENT + name]) == 1, np.zeros(len(rows))
        ruled_out = rows[COMPETING + name].to_numpy()
        for part in (included & test, included & ~test):
            weights[part] = _weights(days[part], (event | ruled_out)[part], options)
        # Written as a table of labels, such a row must not look censored.
        columns[DAYS + name] = pa.array(np.where(ruled_out, np.maximum(days, (options.horizon or 0) + 1), days))
        columns[WEIGHT + name] = pa.array(weights)
        columns[LABEL + name] = pc.if_else(weights > 0, rows[LABEL + name], None)
    return with_columns(rows, columns)


def packed(rows: pa.Table) -> dict[str, pa.Array]:
    """The columns `labels` of `Cohort.examples` and, where they are needed, `weights`, `days` and `events`."""
    names = names_after(LABEL, rows)

    def matrix(prefix: str, absent: float, kind: type) -> NDArray[Any]:
        values: NDArray[Any] = np.full((len(rows), len(names)), absent, kind)
        for place, name in enumerate(names):
            if prefix + name in rows.column_names:
                values[:, place] = rows[prefix + name].cast(pa.from_numpy_dtype(kind)).fill_null(absent).to_numpy()
        return values

    labels, censored = matrix(LABEL, -1, np.int8), names_after(DAYS, rows)
    columns = {"labels": labels.clip(0)}
    if censored or (labels < 0).any():
        columns["weights"] = matrix(WEIGHT, 1, np.float32) * (labels >= 0)
    if censored:
        columns |= {"days": matrix(DAYS, np.nan, np.float64), "events": matrix(EVENT, 0, np.int8)}
    return {name: list_column(values) for name, values in columns.items()}
