"""Reads the labels and subgroups that a source itself gives."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bench.core.cohort import LABEL, SUBGROUP, names_after
from bench.core.records import MOST_GROUPS, Records
from bench.core.task import TaskOptions
from bench.utils.names import normalise_name

from .labels import DAYS

_LABELS = """
SELECT patient_id, visit_id, time, split, list(place) FILTER (value AND place IS NOT NULL) AS positives,
    list(place) FILTER (value IS NULL AND place IS NOT NULL) AS blanks
FROM labels LEFT JOIN names USING (label) GROUP BY ALL
"""
_DAYS = """
SELECT days FROM labelled e LEFT JOIN (FROM labels WHERE label = ?) l
    ON (e.patient_id, e.visit_id, e.time) IS NOT DISTINCT FROM (l.patient_id, l.visit_id, l.time) ORDER BY row
"""
# A row of `subgroups` with a visit holds for that visit alone.
_GROUPS = """
WITH named AS (FROM subgroups WHERE name = ?),
    patients AS (
        SELECT patient_id, min(value) FILTER (visit_id IS NULL) AS always,
            if(count(DISTINCT value) = 1, min(value), NULL) AS only_one
        FROM named GROUP BY ALL
    ),
    visits AS (SELECT patient_id, visit_id, min(value) AS value FROM named GROUP BY ALL)
SELECT coalesce(value, always, if(visit_id IS NULL, only_one, NULL), 'unknown') AS value
FROM labelled LEFT JOIN patients USING (patient_id) LEFT JOIN visits USING (patient_id, visit_id) ORDER BY row
"""


def _marked(places: pa.ChunkedArray, labels: int) -> NDArray[np.bool_]:
    """[labels, rows], from each row's list of places among the labels."""
    lists, marks = places.combine_chunks(), np.zeros((labels, len(places)), np.bool_)
    marks[lists.flatten().to_numpy(), lists.value_parent_indices().to_numpy()] = True
    return marks


def source_labels(records: Records, names: Sequence[str] | None = None, split_by: str | None = None) -> pa.Table:
    """Read the source's labels and subgroups as the table that `labelled_cohort` takes.

    Args:
        records: The source.
        names: The labels to read; by default all.
        split_by: A subgroup that is kept however many groups it has. Others with over `MOST_GROUPS` are left out.
    """
    with records.connect("labels", "subgroups") as database:
        if names is None:
            batches = database.sql("SELECT label FROM labels WHERE label IS NOT NULL").to_arrow_reader()
            names = list(dict.fromkeys(name for batch in batches for name in batch["label"].unique().to_pylist()))
        database.register("names", pa.table({"label": pa.array(names, pa.string()), "place": np.arange(len(names))}))
        rows = database.sql(_LABELS).to_arrow_table()
        columns = {name: rows[name] for name in ("patient_id", "visit_id", "time", "split")}
        marks = zip(names, _marked(rows["positives"], len(names)), _marked(rows["blanks"], len(names)), strict=True)
        columns |= {LABEL + name: pa.array(values, mask=blank) for name, values, blank in marks}
        keys = rows.select(["patient_id", "visit_id", "time"])
        database.register("labelled", keys.append_column("row", pa.arange(0, len(rows))))
        for (name,) in database.sql("SELECT DISTINCT label FROM labels WHERE days IS NOT NULL ORDER BY ALL").fetchall():
            if name in names:
                columns[DAYS + name] = database.sql(_DAYS, params=[name]).to_arrow_table()["days"]
        sizes = database.sql("SELECT name, count(DISTINCT value) FROM subgroups GROUP BY ALL ORDER BY ALL").fetchall()
        for name, groups in sizes:
            if groups <= MOST_GROUPS or normalise_name(name) == normalise_name(split_by or ""):
                columns[SUBGROUP + name] = database.sql(_GROUPS, params=[name]).to_arrow_table()["value"]
    return pa.table(columns)


def labels_for(records: Records, options: TaskOptions) -> pa.Table:
    """`source_labels` for a run with these options.

    Without a horizon, days of follow-up are left out where nobody asked for them: in the new data of `predict`, and
    beside labels that the user listed with `--column labels=`.
    """
    rows = source_labels(records, split_by=options.split_by)
    if options.horizon is None and (options.trained_on or "labels" in records.source.options.columns):
        return rows.drop_columns([DAYS + name for name in names_after(DAYS, rows)])
    return rows
