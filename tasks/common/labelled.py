"""The cohort of a source that has notes and labels: each labelled row reads its patient's notes up to its time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bench.core.cohort import SENSITIVITY, SUBGROUP, Cohort
from bench.core.errors import UserError
from bench.core.records import Records
from bench.core.task import TaskOptions
from bench.core.traits import Traits
from bench.utils.columns import with_column
from bench.utils.database import connect

from .categories import category_remarks
from .splits import EIGHT_ONE_ONE, assign_splits
from .timelines import Timelines

LABEL = "label:"
NO_SPLIT = "in no split"
NO_NOTES = "no notes to read"
LONGEST_GAP = 24 * 365 * 100
_COLUMNS = {
    "patient_id": pa.string(),
    "visit_id": pa.string(),
    "time": pa.timestamp("us"),
    "split": pa.string(),
    "reason": pa.string(),
}
_POSITIVES = """
SELECT patient_id, visit_id, time, split, list(place) FILTER (value AND place IS NOT NULL) AS positives
FROM labels LEFT JOIN names USING (label) GROUP BY ALL
"""


def source_labels(records: Records, names: Sequence[str] | None = None) -> pa.Table:
    """The source's `labels` (all, or those named) and `subgroups`, as the table that `labelled_cohort` takes."""
    with records.connect("labels", "subgroups") as database:
        if names is None:
            batches = database.sql("SELECT label FROM labels WHERE label IS NOT NULL").to_arrow_reader()
            names = list(dict.fromkeys(name for batch in batches for name in batch["label"].unique().to_pylist()))
        database.register("names", pa.table({"label": pa.array(names, pa.string()), "place": np.arange(len(names))}))
        rows = database.sql(_POSITIVES).to_arrow_table()
        positives = rows["positives"].combine_chunks()
        values = np.zeros((len(names), len(rows)), np.bool_)
        values[positives.flatten().to_numpy(), positives.value_parent_indices().to_numpy()] = True
        columns = {name: rows[name] for name in ("patient_id", "visit_id", "time", "split")}
        columns |= {LABEL + name: column for name, column in zip(names, values, strict=True)}
        for (name,) in database.sql("SELECT DISTINCT name FROM subgroups ORDER BY name").fetchall():
            query = "SELECT patient_id, min(value) AS value FROM subgroups WHERE name = ? GROUP BY ALL"
            groups = database.sql(query, params=[name]).to_arrow_table()
            places = pc.index_in(rows["patient_id"], groups["patient_id"].combine_chunks())
            columns[SUBGROUP + name] = groups["value"].take(places).fill_null("unknown")
    return pa.table(columns)


def labelled_cohort(
    records: Records,
    options: TaskOptions,
    labels: pa.Table | None = None,
    *,
    shares: Mapping[str, float] = EIGHT_ONE_ONE,
    notes: Path | None = None,
    traits: Traits | None = None,
    reasons: Sequence[str] = (),
    remarks: Sequence[str] = (),
) -> Cohort:
    """The cohort of `labels`, which has a row for each visit and defaults to `source_labels(records)`.

    Its columns are patient_id and a 0/1 `label:NAME` for each label, and optionally visit_id, time, split, reason,
    `subgroup:NAME` and `sensitivity:NAME`. A row with a reason is excluded; `reasons` gives their order in the flow.
    A row reads its patient's notes up to its time (all of them if it has none), and not past those of its own visit.

    If no row has a split, patients are split by `shares`. If none is `valid`, an eighth of the training patients are.
    `notes` replaces the source's notes, and has their columns. Without `traits`, the task is a forecast only if no
    example reads a note of its own day.
    """
    rows = _completed(source_labels(records) if labels is None else labels)
    _check_gap(options.gap, rows)
    rows = _with_splits(rows, shares)
    notes = notes or records.parquet("notes")
    with connect(records.cache) as database:
        timed = bool(pc.any(pc.not_equal(rows["time"], _day(rows["time"]))).as_py())
        cohort = _assemble(rows, Timelines.of(database, records.source, notes, options, timed), notes, reasons)
    gap = [f"Notes of the last {options.gap:g} hours before each label's time are withheld."] if options.gap else []
    return replace(cohort, traits=traits or cohort.traits, remarks=(*remarks, *gap, *category_remarks(options)))


def unlabelled_cohort(records: Records, options: TaskOptions) -> Cohort:
    """A test example at every step of a source that has only notes."""
    notes = records.parquet("notes")
    with connect(records.cache) as database:
        timelines = Timelines.of(database, records.source, notes, replace(options, gap=0))
        steps = timelines.every_step()
        return _assemble(_completed(steps.append_column("split", pa.repeat("test", len(steps)))), timelines, notes, ())


def _completed(rows: pa.Table) -> pa.Table:
    """The rows with every optional column, in an order that depends only on what they say."""
    for name, kind in _COLUMNS.items():
        column = rows[name].cast(kind) if name in rows.column_names else pa.nulls(len(rows), kind)
        rows = with_column(rows, name, column)
    return rows.sort_by([("patient_id", "ascending"), ("time", "ascending"), ("visit_id", "ascending")])


def _day(times: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.floor_temporal(times, unit="day")


def _check_gap(gap: float, rows: pa.Table) -> None:
    if not 0 <= gap <= LONGEST_GAP:
        raise UserError(f"--gap {gap:g} is out of range.", f"Give a number of hours from 0 to {LONGEST_GAP:,}.")
    if gap and rows.filter(rows["reason"].is_null())["time"].null_count:
        raise UserError(
            "--gap counts back from each label's time, and some labels have none.",
            "Give every row of the labels a time, or leave --gap out.",
        )


def _label_names(rows: pa.Table) -> tuple[str, ...]:
    return tuple(name.removeprefix(LABEL) for name in rows.column_names if name.startswith(LABEL))


def _values(rows: pa.Table) -> NDArray[np.int8]:
    """[rows, labels] of 0 and 1."""
    columns = [rows[LABEL + name].cast(pa.int8()).fill_null(0).to_numpy() for name in _label_names(rows)]
    return np.array(columns, np.int8).reshape(len(columns), len(rows)).T


def _strata(rows: pa.Table) -> pa.Array:
    """A number for each combination of labels that a patient ever has. The rarest label counts most."""
    patient = pc.index_in(rows["patient_id"], pc.unique(rows["patient_id"])).to_numpy()
    values, names = _values(rows), _label_names(rows)
    ever = np.zeros_like(values)
    np.maximum.at(ever, patient, values)
    counts = ever.sum(0)
    rarest = sorted(range(len(names)), key=lambda label: (counts[label], names[label]))[:60]
    return pa.array((ever[:, rarest] @ (1 << np.arange(len(rarest))[::-1]))[patient])


def _with_splits(rows: pa.Table, shares: Mapping[str, float]) -> pa.Table:
    """Splits are drawn before any note is withheld, so that runs with and without a gap test the same patients."""
    splits = rows["split"].to_numpy().copy()
    eligible = rows["reason"].is_null().to_numpy()

    def draw(among: NDArray[np.bool_], parts: Mapping[str, float]) -> None:
        chosen = rows.filter(among)
        splits[among] = assign_splits(chosen["patient_id"], parts, _strata(chosen)).to_numpy(zero_copy_only=False)

    if rows["split"].null_count == len(rows):
        draw(eligible, shares)
    if not (eligible & (splits == "valid")).any():
        draw(eligible & (splits == "train"), {"train": 7, "valid": 1})
    rows = with_column(rows, "split", pa.array(splits, pa.string()))
    return _excluding(rows, rows["split"].is_null(), NO_SPLIT)


def _excluding(rows: pa.Table, which: pa.Array, reason: str) -> pa.Table:
    reasons = pc.coalesce(rows["reason"], pc.if_else(which, reason, pa.scalar(None, pa.string())))
    return with_column(rows, "reason", reasons)


def _assemble(rows: pa.Table, timelines: Timelines, notes: Path, reasons: Sequence[str]) -> Cohort:
    numbers = pa.array(np.arange(len(rows)))
    wanted = rows.select(["patient_id", "visit_id", "time"]).append_column("row", numbers)
    steps, spans = timelines.read_by(wanted.filter(rows["reason"].is_null()))
    rows = _excluding(rows, pc.invert(pc.is_in(numbers, spans["row"].combine_chunks())), NO_NOTES)
    included = rows.take(spans["row"])
    earlier = pc.less(_day(spans["last_time"]), _day(included["time"]))
    removed = Counter(rows["reason"].drop_null().to_pylist())
    undated = timelines.undated_notes() if rows["time"].null_count < len(rows) else 0
    return Cohort(
        label_names=_label_names(rows),
        steps=steps,
        examples=_examples(included, spans),
        visits=_visits(rows),
        notes=notes,
        flow={reason: removed[reason] for reason in (*reasons, *sorted(removed))},
        traits=Traits(timelines.options.protocol, forecast=bool(pc.all(earlier.fill_null(False)).as_py())),
        row_counts={"notes with no time, which no label with a time reads": undated} if undated else {},
    )


def _examples(rows: pa.Table, spans: pa.Table) -> pa.Table:
    values = _values(rows)
    if values.size:
        labels = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    else:
        labels = pa.array([[]] * len(rows), pa.list_(pa.int8(), values.shape[1]))
    return pa.table(
        {
            "start": spans["start"],
            "stop": spans["stop"],
            "window": np.zeros(len(rows)),
            **{name: rows[name] for name in ("patient_id", "visit_id", "time", "split")},
            "labels": labels,
            **{name: rows[name] for name in rows.column_names if name.startswith((SUBGROUP, SENSITIVITY))},
        }
    )


def _visits(rows: pa.Table) -> pa.Table:
    names, included = _label_names(rows), rows["reason"].is_null()
    status = pc.if_else(rows[LABEL + names[0]].cast(pa.bool_()), "positive", "negative") if len(names) == 1 else None
    columns = {
        "patient_id": rows["patient_id"],
        "visit_id": rows["visit_id"],
        "status": pc.if_else(included, "included" if status is None else status, "excluded"),
        "reason": rows["reason"],
        "split": pc.if_else(included, rows["split"], None),
        "time": rows["time"],
    }
    labels = {LABEL + name if name in columns else name: rows[LABEL + name].cast(pa.int8()) for name in names}
    return pa.table(columns | labels)
