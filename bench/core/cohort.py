"""What a task makes of records: timelines of steps, and the examples to predict."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bench.core.events import Events
from bench.core.traits import TrainingLayout, Traits

if TYPE_CHECKING:
    import pyarrow as pa

SPLITS = ("train", "valid", "test")
BY_LABEL = ("labels", "weights", "days", "events")
"""The columns of `Cohort.examples` that have an element for each label."""
LABEL = "label:"
SUBGROUP = "subgroup:"
SENSITIVITY = "sensitivity:"
WHOLE_RECORD = datetime(9999, 12, 31)
"""The `until` of an example that reads its events however late they are."""


def names_after(prefix: str, table: pa.Table) -> tuple[str, ...]:
    """The NAME of each column `prefix` + NAME, such as `label:NAME`."""
    return tuple(name.removeprefix(prefix) for name in table.column_names if name.startswith(prefix))


@dataclass(frozen=True)
class SplitSize:
    """The training, validation or test set of a cohort. The counts are private: a small one is never published."""

    people: int
    examples: int
    cases: tuple[int, ...]
    """For each label, the examples that have it."""
    unknown: tuple[int, ...]
    """For each label, the examples in which it is blank or censored."""


@dataclass(frozen=True)
class Cohort:
    """Arrow tables, with no Python object for each row.

    `steps`, sorted by timeline and time:
        timeline int32, patient_id string, time timestamp[us] (null if unknown),
        hours float64 (since the timeline began), and either notes list<int64> (ids in the `notes` file, in reading
        order) or, for a source without text, observations list<string>.
    `examples`:
        start and stop int64 (the example reads `steps[start:stop]`, at least one, of one timeline; an example that
        has only events reads one step with no notes),
        with `events`, until timestamp[us] (it reads those known by then; if null, only baseline values),
        window float64 (hours ahead, if models are told), patient_id string, visit_id string, time timestamp[us]
        (of the prediction), split string (one of `SPLITS`), labels fixed_size_list<int8>,
        optionally person string (the same for ids that are evidently one person; by default patient_id),
        optionally weights fixed_size_list<float32> (the label weights: 0 is unknown; by default 1),
        optionally days fixed_size_list<float64> and events fixed_size_list<int8> (of a censored outcome, the days to
        the event or to the last follow-up, and whether it happened however late; NaN days for any other label),
        with several folds, fold int64 (the fold in which the example's person is tested),
        a string column `subgroup:NAME` for each way to group them, and a boolean column `sensitivity:NAME` for
        each rescoring (true: the example stays in).
    `visits`:
        the rows of `cohort --csv`, one for each visit of the source: patient_id, visit_id, status, reason (why it is
        `excluded`), split and, with several folds, fold. The other columns are the task's own.
    """

    label_names: tuple[str, ...]
    steps: pa.Table
    examples: pa.Table
    visits: pa.Table
    notes: Path | None
    """A Parquet file in a cache entry, with `note_id` and `text`: the source's notes, or the task's cut of them."""
    flow: Mapping[str, int]
    """How many visits each rule removed, in order. With those that remain they add up to `len(visits)`."""
    traits: Traits = field(default_factory=Traits)
    remarks: tuple[str, ...] = ()
    """Sentences for the leaderboard's head. They hold no count, note text, id or path."""
    row_counts: Mapping[str, int] = field(default_factory=dict)
    """Source rows that were dropped or not understood, by cause. Boards publish them, so no cause quotes data."""
    missing: tuple[str, ...] = ()
    """Files that the labels need and the source lacks. `cohort` names them, and `run` refuses."""
    labels_file: str = ""
    """The name of the user's file whose columns the labels are, for messages about them. It is never published."""
    folds: int = 1
    """How many folds the split has. The `split` column is that of fold `TaskOptions.fold`."""
    split_kind: str = ""
    """The `Split.kind` that the splitter made. Empty if the task did not use `TaskOptions.splitter`."""
    split_by: str | None = None
    """The subgroup whose groups are held out whole."""
    categories: tuple[str, ...] = ()
    """Digests of the notes' categories, if any category is withheld."""
    withheld: tuple[str, ...] = ()
    """The categories that are withheld, as they were named."""
    max_steps: int | None = None
    events: Events | None = None
    """The structured data, if the source has any."""
    decisions: pa.Table | None = None
    """Where rules made the labels, what a chart review can check: item (a hash of the row), kind (positive,
    exclusion or near miss), rule, patient_id, visit_id, time, evidence, sentence and question. It is private."""
    evidence: Mapping[str, int] = field(default_factory=dict)
    """The number of positive visits that have each set of kinds of evidence, as in `creatinine + notes`."""

    def rows(self, split: str) -> NDArray[np.int64]:
        """The positions in `examples` of one split."""
        return np.flatnonzero(self.examples["split"].to_numpy() == split)

    def step_ranges(self, rows: NDArray[np.int64] | slice = slice(None)) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The columns `start` and `stop` of these examples, or of all."""
        return self.examples["start"].to_numpy()[rows], self.examples["stop"].to_numpy()[rows]

    def by_label(self, column: str) -> NDArray[Any]:
        """[examples, labels]: one of the columns `BY_LABEL`."""
        flat = self.examples[column].combine_chunks().flatten().to_numpy()
        return np.asarray(flat).reshape(len(self.examples), len(self.label_names))

    def labels(self) -> NDArray[np.int8]:
        """[examples, labels] of 0 and 1. An unknown label is 0 here, and has the weight 0."""
        return np.asarray(self.by_label("labels"), np.int8)

    def label_weights(self) -> NDArray[np.float32] | None:
        """[examples, labels]: 0 where a label is unknown. None if every weight is 1."""
        return np.asarray(self.by_label("weights"), np.float32) if "weights" in self.examples.column_names else None

    def unknown(self) -> NDArray[np.bool_]:
        """[examples, labels]: where a label is blank or censored."""
        weights = self.label_weights()
        return np.zeros(self.labels().shape, np.bool_) if weights is None else weights == 0

    def split_sizes(self) -> dict[str, SplitSize]:
        sizes = {}
        for split in SPLITS:
            rows = self.rows(split)
            cases, unknown = (tuple(marks[rows].sum(0).tolist()) for marks in (self.labels(), self.unknown()))
            sizes[split] = SplitSize(len(self.people().take(rows).unique()), len(rows), cases, unknown)
        return sizes

    def people(self) -> pa.ChunkedArray:
        """The person of each example: the unit of splitting, resampling and counting."""
        return self.examples["person" if "person" in self.examples.column_names else "patient_id"]

    def layout(self) -> TrainingLayout:
        """What a run stores of this cohort, for `TaskOptions.trained_on`."""
        start, stop, windows = (self.examples[column].to_numpy() for column in ("start", "stop", "window"))
        train = self.rows("train")
        return TrainingLayout(
            label_names=self.label_names,
            traits=self.traits,
            has_text=self.notes is not None,
            window=float(np.median(windows[train] if len(train) else windows)),
            longest=int((stop - start).max()),
            categories=self.categories,
            withheld=self.withheld,
            max_steps=self.max_steps,
            rates=self._rates(),
            has_notes=self.notes is None or any(len(part.flatten()) for part in self.steps["notes"].chunks),
            has_structured=self.events is not None,
        )

    def _rates(self) -> tuple[float, ...]:
        """Each label's rate in examples like those that `predict` will meet.

        A daily task trains on one example for each admission, so only its validation examples count.
        """
        rows = self.rows("valid") if self.traits.daily else np.union1d(self.rows("train"), self.rows("valid"))
        weights = self.label_weights()
        known = np.ones_like(self.labels()[rows]) if weights is None else weights[rows]
        rates = (self.labels()[rows] * known).sum(0) / np.maximum(known.sum(0), 1)
        return tuple(float(f"{rate:.2g}") for rate in rates)
