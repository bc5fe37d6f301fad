"""Reads scores that were made elsewhere, and finds each example's among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bench.core.cohort import LABEL
from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.records.io.header import ColumnSpec
from bench.records.io.kinds import Kind
from bench.records.io.reader import open_table, read_table
from bench.records.io.table import RawTable, RowBatch
from bench.utils.columns import repeats
from bench.utils.names import normalise_name

KEYS: dict[str, Kind] = {"visit_id": "optional id", "time": "time", "fold": "whole"}
"""The optional columns beside patient_id."""
MEDS_NAMES = {"patient_id": "subject_id", "time": "prediction_time"}
MEDS_SCORES = ("predicted_boolean_probability", "predicted_boolean_value")
TABLE = "predictions"


def _score_columns(table: RawTable, labels: Sequence[str], renamed: Mapping[str, str]) -> list[str]:
    """The column of each label. With one label, the file's only other column serves whatever its name."""
    others = {normalise_name(name): name for name in table.others}
    columns = []
    for label in labels:
        given = renamed.get(f"{TABLE}.{label}")
        names = [given] if given else [LABEL + label, label]
        if len(labels) == 1 and not given:
            names = [*MEDS_SCORES, *names, *(table.others if len(others) == 1 else ())]
        found = [others[name] for name in map(normalise_name, names) if name in others]
        if not found:
            raise UserError(
                f"{table.name} has no column '{given or label}'.",
                f"Name each column of scores after its label, or give --column {TABLE}.{label}=YOURS.",
            )
        columns.append(found[0])
    return columns


def _keys(rows: pa.Table | RowBatch, columns: Sequence[str]) -> pa.Array:
    """One string for each row. A date is the same whether it is written as its first second or as its last."""
    parts = []
    for name in columns:
        column = rows.stored(name) if isinstance(rows, RowBatch) else rows[name].combine_chunks()
        if name == "time":
            seconds = pc.floor_temporal(column, unit="second").cast(pa.timestamp("s"))
            day = pc.floor_temporal(seconds, unit="day")
            column = pc.if_else(pc.equal(pc.seconds_between(day, seconds), 86_399), day, seconds)
        parts.append(column.cast(pa.string()).fill_null(""))
    return pc.binary_join_element_wise(*parts, "\n")


@dataclass(frozen=True)
class PredictionsFile:
    """A table in the layout of `predict --csv`, or MEDS predictions."""

    batch: RowBatch
    columns: list[str]
    """The column of each label."""
    KEY_COLUMNS = ("patient_id", "visit_id", "time")

    @classmethod
    def read(cls, path: Path, labels: Sequence[str], options: ReadOptions) -> "PredictionsFile":
        keys = {ours: theirs for ours, theirs in options.columns.items() if ours.rpartition(".")[2] in cls.KEY_COLUMNS}
        renamed, options = options.columns, replace(options, columns=keys, remembered=ReadOptions(MEDS_NAMES))
        table = open_table(path, ColumnSpec(("patient_id",), tuple(KEYS), options, TABLE))
        columns = _score_columns(table, labels, renamed)
        kinds: dict[str, Kind] = {name: "yes/no" if name == MEDS_SCORES[1] else "number" for name in columns}
        return cls(read_table(path, {"patient_id": "id", **kinds}, KEYS, None, options, TABLE), columns)

    @property
    def name(self) -> str:
        return self.batch.table.name

    def refuse_other_than_risks(self) -> None:
        for name in self.columns:
            values = self.batch.stored(name).cast(pa.float64())
            self.batch.refuse(
                name,
                pc.or_(pc.less(values, 0), pc.greater(values, 1)),
                "it is not a risk from 0 to 1",
                "Divide percentages by 100. `run --predictions` ranks a score on any other scale.",
            )

    def rows_of(self, examples: pa.Table) -> pa.Array:
        """Each example's row in the file, or null. They are matched by patient_id, and by time and visit_id if both
        sides have those."""
        shared = [
            name for name in ("time", "visit_id") if name in self.batch.table and pc.count(examples[name]).as_py()
        ]
        ours, theirs = (_keys(rows, ["patient_id", *shared]) for rows in (examples, self.batch))
        if len(ours.unique()) < len(ours):
            lacking = " or ".join(name for name in ("time", "visit_id") if name not in shared)
            raise UserError(
                f"Some patients have several examples, which {self.name} does not tell apart.",
                f"Add the column {lacking or 'visit_id'}, as `cohort --examples` writes it.",
            )
        repeated = repeats(theirs)
        self.batch.refuse(
            "patient_id", pc.and_(repeated, pc.is_in(theirs, ours)), "the example is repeated", "Keep one row for each."
        )
        return pc.index_in(ours, theirs)

    def scores(self, rows: pa.Array) -> NDArray[np.float64]:
        """[examples, labels] at these rows of the file, with NaN for a null row and for an empty cell."""
        columns = [self.batch.stored(name).cast(pa.float64()).take(rows) for name in self.columns]
        return np.column_stack([column.to_numpy(zero_copy_only=False) for column in columns])

    def refuse_missing(self, scores: NDArray[np.float64], what: str) -> None:
        """To leave examples out could flatter a model, and would score the rows of a board on different people."""
        if missing := int(np.isnan(scores).any(1).sum()):
            raise UserError(
                f"{self.name} has no score for {missing:,} of the {len(scores):,} {what}.",
                "Give each one a score, with its patient_id and time written as in the labels.",
            )
