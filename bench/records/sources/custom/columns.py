"""The columns of the user's own tables, and the `--column` options that rename them."""

from collections.abc import Mapping
from pathlib import Path

from bench.core.errors import UserError, unknown_name
from bench.core.records import ReadOptions
from bench.records.io.header import ColumnSpec
from bench.records.io.reader import open_table
from bench.records.io.table import RawTable
from bench.records.sources.custom.label_columns import LabelColumns
from bench.records.sources.custom.note_parts import PART_COLUMNS
from bench.utils.names import normalise_name

COLUMNS = {
    "notes": (("patient_id", "text"), ("visit_id", "time", "category", *PART_COLUMNS)),
    "labels": (("patient_id",), ("visit_id", "time", "split", "fold")),
    "patients": (("patient_id",), ("visit_id",)),
    "features": (("patient_id",), ("visit_id", "time")),
    "events": (("patient_id", "time", "code"), ("visit_id", "value")),
}
"""The required and the optional columns of each table."""
LABEL_CHOICES = ("labels", "classes")
"""The `--column` options that list label columns, where the others rename one column."""


def open_tables(files: Mapping[str, Path], options: ReadOptions) -> dict[str, RawTable]:
    """Each table by its role. An option that names a column which does not exist is refused."""
    _check_our_names(options)
    # Free text that spills over a line or a separator shifts the cells, so a row of notes must be complete.
    specs = {role: ColumnSpec(*COLUMNS[role], options, role, full_rows=role == "notes") for role in files}
    tables = {role: open_table(file, specs[role]) for role, file in files.items()}
    _check_their_names(tables, options)
    return tables


def _check_our_names(options: ReadOptions) -> None:
    known = set(LABEL_CHOICES)
    for role, (required, optional) in COLUMNS.items():
        known |= {name for ours in (*required, *optional) for name in (ours, f"{role}.{ours}")}
    for ours in options.columns:
        if ours not in known and not ours.startswith("predictions."):
            raise unknown_name("column for the left side of --column OURS=YOURS", ours, known)


def _check_their_names(tables: Mapping[str, RawTable], options: ReadOptions) -> None:
    """A misspelt name of an optional column must not pass for its absence."""
    for ours, theirs in options.columns.items():
        role, _, column = ours.rpartition(".")
        roles = [name for name in tables if role in ("", name) and any(column in part for part in COLUMNS[name])]
        if roles and not any(
            column in tables[name] and normalise_name(tables[name].title(column)) == normalise_name(theirs)
            for name in roles
        ):
            files = " or ".join(tables[name].name for name in roles)
            raise UserError(f"No column of {files} is named '{theirs}'.", f"Check --column {ours}={theirs}.")


def label_columns(table: RawTable, options: ReadOptions) -> LabelColumns:
    """The columns that `--column labels=` and `classes=` name, or else all that are not ids, times or splits."""
    if not table.others:
        raise UserError(f"{table.name} has no label.", "Add a column of 1 and 0, named after what it labels.")
    known = {normalise_name(name): name for name in table.others}

    def column(name: str) -> str:
        if normalise_name(name) not in known:
            raise unknown_name(f"label column in {table.name}", name.strip(), table.others)
        return known[normalise_name(name)]

    given = options.columns
    classes = column(given["classes"]) if "classes" in given else None
    chosen = list(dict.fromkeys(map(column, given["labels"].split(",")))) if "labels" in given else None
    return LabelColumns.of(table.others, chosen, classes)
