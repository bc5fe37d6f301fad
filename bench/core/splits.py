"""The contract of a splitter, and the ways to split: a given split, a hold-out, folds, whole groups and a date."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bench.core.cohort import SENSITIVITY, SPLITS, SUBGROUP, names_after
from bench.core.errors import UserError, unknown_name
from bench.core.strata import SEVEN_TO_ONE, draw_validation, has_class, numbered, strata
from bench.utils.dealing import assign_splits, deal_by_size, shuffled_places
from bench.utils.names import normalise_name

EIGHT_ONE_ONE = {"train": 8.0, "valid": 1.0, "test": 1.0}
FOUR_TO_ONE = {"train": 4.0, "test": 1.0}
DEFAULT_FOLDS = 5
ENOUGH_TO_TEST = 200
"""Folds are the default unless a tenth of the people would hold this many of each label's rarer class."""
NEW_PATIENTS = SENSITIVITY + "new patients only"

type Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Split:
    """What a splitter made of some rows. Each array has an element for each row."""

    kind: str
    """`given`, `hold-out`, `folds`, `groups`, `date` or `predict`."""
    names: NDArray[np.object_]
    """`train`, `valid` or `test`. It has no meaning for a row that is left out."""
    left_out: Mapping[str, Mask] = field(default_factory=dict)
    """For each reason, the rows that can be in no set."""
    columns: Mapping[str, pa.Array] = field(default_factory=dict)
    """Columns for the examples, such as `fold`: the fold in which the row is tested."""
    folds: int = 1
    remarks: tuple[str, ...] = ()
    subgroup: str | None = None
    """The subgroup whose groups are held out whole."""


class Splitter(ABC):
    """Divides a task's rows into the training, validation and test sets of one fold."""

    @abstractmethod
    def split(self, rows: pa.Table) -> Split:
        """Split the rows, whatever their order.

        Args:
            rows: The columns patient_id, person, time, label_time (when the row's labels were known), split (the
                given one, or null), `label:NAME` (0, 1 or null) and `subgroup:NAME`.
        """

    def preferring(self, hold_out: "HoldOut | None") -> "Splitter":
        """This splitter for a task that has a hold-out of its own. What the user asked for comes first."""
        return self


def _firsts(rows: pa.Table, *ties: pa.Array) -> NDArray[np.int64]:
    """For each row, the position of its person's earliest row. At equal times the id decides, and then any `ties`."""
    keys = pa.table([rows["time"], rows["patient_id"], *ties], [str(key) for key in range(2 + len(ties))])
    order = pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]).to_numpy().astype(np.int64)
    return np.asarray(order[pc.index_in(rows["person"], rows["person"].take(order).combine_chunks()).to_numpy()])


def _with_validation(rows: pa.Table, names: NDArray[np.object_]) -> NDArray[np.object_]:
    """If no row validates, a stratified eighth of the training people do."""
    train, names = names == "train", names.copy()
    if not (names == "valid").any():
        chosen = rows.filter(train)
        names[train] = assign_splits(chosen["person"], SEVEN_TO_ONE, strata(chosen)).to_numpy(zero_copy_only=False)
    return names


def _around(rows: pa.Table, test: Mask, left_out: Mapping[str, Mask]) -> NDArray[np.object_]:
    """Training and validation sets from the rows that are neither tested nor left out, by their labels alone."""
    rest = ~np.logical_or.reduce([test, *left_out.values()])
    names = np.full(len(rows), "test", object)
    names[rest] = np.where(draw_validation(rows.filter(rest)), "valid", "train")
    return names


def _overridden(rows: pa.Table) -> tuple[str, ...]:
    return ("The data's own split is not used.",) if rows["split"].null_count < len(rows) else ()


class AllTest(Splitter):
    """Puts every row in the test set, for `predict` and `score`."""

    def split(self, rows: pa.Table) -> Split:
        return Split("predict", np.full(len(rows), "test", object))


class GivenSplit(Splitter):
    """The rows' own `split`. Where one person's ids are in several sets, the earliest id's set keeps the person."""

    def split(self, rows: pa.Table) -> Split:
        names, ids = rows["split"].to_numpy().copy(), numbered(rows["patient_id"])
        unsplit = rows["split"].is_null().to_numpy()
        listed, later = rows.filter(~unsplit), np.zeros(len(rows), np.bool_)
        if others := set(names[~unsplit]) - set(SPLITS):
            raise unknown_name("split", min(others), SPLITS)
        sets = pc.index_in(listed["split"], pa.array(SPLITS)).to_numpy()
        first = _firsts(listed, pa.array(sets))
        later[~unsplit] = (sets != sets[first]) & (ids[~unsplit] != ids[~unsplit][first])
        names[later] = None
        left_out = {"in no split": unsplit, "shares a note with an earlier id in another split": later}
        return Split("given", _with_validation(rows, names), left_out)


@dataclass(frozen=True)
class HoldOut(Splitter):
    """One stratified split, in proportion to `shares`. Rows with the same value in the column `unit` stay together."""

    shares: Mapping[str, float] = field(default_factory=EIGHT_ONE_ONE.copy)
    unit: str = "person"

    def split(self, rows: pa.Table) -> Split:
        names = assign_splits(rows[self.unit], self.shares, strata(rows, self.unit)).to_numpy(zero_copy_only=False)
        return Split("hold-out", names if "valid" in self.shares else _with_validation(rows, names))


@dataclass(frozen=True)
class Folds(Splitter):
    """Cross-validation by person. The folds are dealt without a look at the labels."""

    folds: int
    fold: int = 0

    def split(self, rows: pa.Table) -> Split:
        places = shuffled_places(rows["person"])
        if 0 < places.max(initial=-1) + 1 < self.folds:
            raise UserError(f"There are fewer people than the {self.folds} folds.", "Give --folds a smaller number.")
        fold = places % self.folds
        remarks = (f"Each person is tested once, in one of {self.folds} folds.", *_overridden(rows))
        return Split("folds", _around(rows, fold == self.fold, {}), {}, {"fold": pa.array(fold)}, self.folds, remarks)


@dataclass(frozen=True)
class ByGroup(Splitter):
    """Cross-validation that holds out whole groups of a subgroup column, such as sites."""

    column: str
    folds: int | None = None
    fold: int = 0

    def _name(self, rows: pa.Table) -> str:
        names = {normalise_name(name): name for name in names_after(SUBGROUP, rows)}
        if not names:
            raise UserError(
                f"--split-by {self.column} needs a subgroup of that name, and this task's data has no subgroups.",
                "With your own tables, add a table named patients, with patient_id and that column.",
            )
        if normalise_name(self.column) not in names:
            raise unknown_name("subgroup for --split-by", self.column, names.values())
        return names[normalise_name(self.column)]

    def split(self, rows: pa.Table) -> Split:
        name = self._name(rows)
        groups = rows[SUBGROUP + name].cast(pa.string()).fill_null("unknown")
        first = _firsts(rows, groups)
        sizes = dict.fromkeys(groups.unique().to_pylist(), 0) | Counter(groups.take(np.unique(first)).to_pylist())
        filled = sum(size > 0 for size in sizes.values())
        folds = self.folds or min(DEFAULT_FOLDS, max(filled, 2))
        if filled < folds:
            remedy = "Give --folds a smaller number." if filled > 1 else "Choose a column with two values or more."
            raise UserError(f"The subgroup '{name}' has fewer groups than the {folds} folds.", remedy)
        dealt = deal_by_size(sizes, folds)
        fold = pa.array(dealt.values()).take(pc.index_in(groups, pa.array(dealt))).to_numpy()
        left_out = {f"the person was seen earlier under another {name}": fold != fold[first]}
        remarks = (f"Whole groups of '{name}' are held out, in {folds} folds.", *_overridden(rows))
        names = _around(rows, fold == self.fold, left_out)
        return Split("groups", names, left_out, {"fold": pa.array(fold)}, folds, remarks, name)


@dataclass(frozen=True)
class ByDate(Splitter):
    """Tests the rows from a date on. Earlier rows train and validate, if their labels were known by then."""

    date: datetime

    def split(self, rows: pa.Table) -> Split:
        untimed, day = rows["time"].is_null().to_numpy(), f"{self.date:%Y-%m-%d}"
        if untimed.all():
            raise UserError("--split-date needs the examples' times, and none has one.", "Give each label a time.")
        test = pc.greater_equal(rows["time"], self.date).fill_null(False).to_numpy()
        if not test.any() or (test | untimed).all():
            side = "before" if test.any() else "on or after"
            raise UserError(f"No example lies {side} {day}.", "Give --split-date a date within the data.")
        late = ~test & ~untimed & pc.greater(rows["label_time"], self.date).fill_null(True).to_numpy()
        left_out = {"no time to split by": untimed, "the label was not yet known at the split date": late}
        names, person = _around(rows, test, left_out), numbered(rows["person"])
        new = ~test | ~np.isin(person, person[names != "test"])
        remark = f"Models learn from what was known before {day}, and are tested on examples from that day on."
        return Split("date", names, left_out, {NEW_PATIENTS: pa.array(new)}, remarks=(remark, *_overridden(rows)))


@dataclass(frozen=True)
class Default(Splitter):
    """The given split, or else the task's own hold-out, or else 8:1:1. Folds replace the last where cases are few."""

    fold: int = 0
    allow_folds: bool = True
    hold_out: HoldOut | None = None

    def preferring(self, hold_out: HoldOut | None) -> Splitter:
        return replace(self, hold_out=hold_out)

    def split(self, rows: pa.Table) -> Split:
        if rows["split"].null_count < len(rows):
            return GivenSplit().split(rows)
        if self.allow_folds and self.hold_out is None and _few_cases(rows):
            return Folds(DEFAULT_FOLDS, self.fold).split(rows)
        return (self.hold_out or HoldOut()).split(rows)


def _few_cases(rows: pa.Table) -> bool:
    person = numbered(rows["person"])
    rarer = np.minimum(*(has_class(rows, person, value).sum(0) for value in (0, 1)))
    return bool(person.max(initial=0) + 1 >= DEFAULT_FOLDS and ((rarer > 0) & (rarer < 10 * ENOUGH_TO_TEST)).any())
