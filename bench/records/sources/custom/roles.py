"""Tells by its columns whether a table holds labels, where no file name or option says so."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import mean

import pyarrow.compute as pc

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.records.io.header import ColumnSpec
from bench.records.io.reader import open_table
from bench.records.io.table import RawTable
from bench.records.io.values import NO, YES
from bench.records.io.words import matches, plain
from bench.records.sources.custom.columns import COLUMNS, LABEL_CHOICES
from bench.utils.names import normalise_name


def _open_any(file: Path, options: ReadOptions) -> RawTable:
    """A table of any role. Each has a patient's id, under the name that the options give it in one of them."""
    for role in ("notes", "patients"):
        with suppress(UserError):
            return open_table(file, ColumnSpec(("patient_id",), (), options, role))
    return open_table(file, ColumnSpec(("patient_id",), (), options, "labels"))


def _chosen_in(table: RawTable, options: ReadOptions) -> dict[str, str]:
    """Those of the options' choices of label columns that the table has."""
    titles = set(map(normalise_name, table.header))
    choices = {key: options.columns[key] for key in LABEL_CHOICES if key in options.columns}
    return {key: names for key, names in choices.items() if titles.issuperset(map(normalise_name, names.split(",")))}


def with_remembered_labels(options: ReadOptions, file: Path) -> ReadOptions:
    """The options with a stored run's choice of label columns, if this file has them and none are chosen now."""
    remembered = _chosen_in(_open_any(file, options), options.remembered or ReadOptions())
    return replace(options, columns={**remembered, **options.columns})


def _label_likeness(table: RawTable, options: ReadOptions) -> float:
    """0 for a table with no sign of being labels. Times, splits, chosen columns and yes/no columns are such signs."""
    signs = len(ColumnSpec((), ("time", "split"), options, "labels").places(table.header)) + len(
        _chosen_in(table, options)
    )
    first = next(table.batches(table.others), None)
    if first is None or not table.others:
        return signs
    return signs + mean(bool(pc.all(matches(plain(first[name]), f"{YES}|{NO}")).as_py()) for name in table.others)


def roles_by_columns(files: Sequence[Path], options: ReadOptions) -> list[str]:
    """Which table each of these unnamed files is: the one with text is `notes`, and the most like labels `labels`.

    Nothing tells `features` from `patients`, so a table of features must be named.
    """
    tables, notes = [_open_any(file, options) for file in files], ColumnSpec(*COLUMNS["notes"], options, "notes")
    likeness = [_label_likeness(table, options) if notes.lacking(table.header) else -1 for table in tables]
    events = [not ColumnSpec(*COLUMNS["events"], options, "events").lacking(table.header) for table in tables]
    likeness = [min(one, 0) if is_events else one for one, is_events in zip(likeness, events, strict=True)]
    roles = [
        "notes" if one < 0 else "events" if is_events else "labels" if 0 < one == max(likeness) else "patients"
        for one, is_events in zip(likeness, events, strict=True)
    ]
    if len(set(roles)) < len(roles):
        raise UserError(
            "The frames cannot be told apart by their columns.",
            'Name them, as in {"notes": notes, "labels": labels, "features": features}.',
        )
    return roles
