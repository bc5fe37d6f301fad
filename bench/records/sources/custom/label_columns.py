"""The columns of a table of labels: yes/no labels, the days of censored outcomes, and a column of classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from bench.core.records import CLASS_MARK, MOST_GROUPS
from bench.records.io.table import RowBatch
from bench.records.io.values import READERS, numbers, yes_or_no
from bench.records.io.words import plain
from bench.utils.names import normalise_name

_NOT_A_LABEL = (
    "Mend it, or leave it empty if it is unknown. If the column is no yes/no label, choose the labels with"
    " --column labels=A,B, or say what it is, as in --column classes=YOURS, --column labels.time=YOURS or"
    " --column visit_id=YOURS."
)


@dataclass(frozen=True)
class LabelColumns:
    """The columns of a table that give labels, by the table's own names."""

    yes_or_no: Sequence[str]
    days: Mapping[str, str]
    """For each label X that has one, its column X_days."""
    classes: str | None
    chosen: bool
    """Whether the user listed the labels. X_days may then be meant for something else, so it is only a candidate."""

    @classmethod
    def of(cls, columns: Sequence[str], chosen: Sequence[str] | None, classes: str | None) -> "LabelColumns":
        """From the table's columns that are not ids, times or splits, and the user's choice among them, if any."""
        known = {normalise_name(name): name for name in columns}
        names = [name for name in (columns if chosen is None else chosen) if name != classes]
        days = {name: known[key] for name in names if (key := normalise_name(f"{name}_days")) in known}
        return cls([name for name in names if name not in days.values()], days, classes, chosen is not None)

    @property
    def names(self) -> list[str]:
        return [*self.yes_or_no, *self.days.values(), *([self.classes] if self.classes else [])]

    def values(self, batch: RowBatch) -> dict[str, pa.Array]:
        """Each label as booleans, with null for a blank. A class gives the label COLUMN=CLASS."""
        values = {name: yes_or_no(batch, name, "label", _NOT_A_LABEL) for name in self.yes_or_no}
        return values | (_one_label_each(batch, self.classes) if self.classes else {})

    def follow_up(self, batch: RowBatch, values: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
        """The days of each censored outcome, by its label."""
        days = {label: numbers(batch, column) for label, column in self.days.items()}
        for label, column in self.days.items() if not self.chosen else ():
            batch.refuse(
                column,
                pc.and_(values[label].is_valid(), pc.less(days[label], 0).fill_null(True)),
                "the days are missing or negative",
                "Give the days to the event or, if there was none, to the last follow-up.",
            )
        return days


def _one_label_each(batch: RowBatch, column: str) -> dict[str, pa.Array]:
    """Spellings that differ only in case, in a final full stop, or as 2 and 2.0 do, are one class."""
    cells = READERS["numbered id"](batch, column)
    folded = pc.utf8_rtrim(plain(cells), ".")
    distinct = pc.unique(folded).drop_null()
    if not len(distinct):
        return {column: pa.nulls(len(batch), pa.bool_())}
    batch.refuse(
        column,
        pc.is_in(folded, distinct[MOST_GROUPS:]),
        f"the column has more than {MOST_GROUPS} classes",
        "Merge the rare classes, or check the name given to --column classes=.",
    )
    spelled = {pc.min(cells.filter(pc.equal(folded, key))).as_py(): key for key in distinct}
    return {f"{column}{CLASS_MARK}{name}": pc.equal(folded, spelled[name]) for name in sorted(spelled)}
