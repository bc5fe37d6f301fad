"""Which patient ids are one person: those that share a note, as an export with an id for each encounter has them."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from bench.core import versions
from bench.core.records import Records
from bench.text.copies import MOST_IDS, Copies, find_copies
from bench.utils.serialise import digest

RELIABLE_IDS = ("mimic3", "mimic4", "n2c2", "codiesp", "tcga", "omop", "fhir")
"""Published datasets, whose makers gave each person one id, and formats that keep people apart from their visits."""
FEW_IDS = 3
"""So few ids rarely share a boilerplate paragraph, so among them a large part of a note is evidence enough."""
LARGEST_PERSON = 2 * MOST_IDS
"""A larger group is a chain of small templates. In it, only text that few ids hold joins them."""


def _groups(copies: Copies, count: int) -> NDArray[np.int64]:
    """A number for each id's group. A copy joins two ids only if hardly any id outside their group has its text."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    joins = copies.throughout | (copies.holders <= FEW_IDS)
    while True:
        graph = coo_array((joins[joins], (copies.owner[joins], copies.other[joins])), (count, count))
        groups = connected_components(graph, directed=False)[1]
        size = np.bincount(groups)[groups[copies.owner]]
        exclusive = copies.holders <= np.where(size <= LARGEST_PERSON, size + size // 4, FEW_IDS)
        if exclusive[joins].all():
            return np.asarray(groups, np.int64)
        joins &= exclusive


def _write_people(notes: Path, folder: Path) -> None:
    """The ids that have another person than themselves. A person is named by the first of their ids."""
    owners = pq.read_table(notes, columns=["patient_id"])["patient_id"]
    ids = owners.unique().sort()
    copies = find_copies(notes, pc.index_in(owners, ids).to_numpy().astype(np.int64), folder)
    groups = _groups(copies, len(ids)) if len(copies.owner) else np.arange(len(ids))
    people = pa.table({"patient_id": ids, "person": ids.take(np.unique(groups, return_index=True)[1][groups])})
    pq.write_table(people.filter(pc.field("person") != pc.field("patient_id")), folder / "people.parquet")


def people_of(records: Records, notes: Path, ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """The person of each patient id. The search is cached by the content of the notes."""
    if records.source.kind in RELIABLE_IDS:
        return ids
    key = digest(versions.COHORT, versions.TEXT, records.cache.content(notes))
    people = pq.read_table(records.cache.build("people", key, partial(_write_people, notes)) / "people.parquet")
    return pc.coalesce(people["person"].take(pc.index_in(ids, people["patient_id"].combine_chunks())), ids)
