"""A table of `concept, term, group, parents`; the last two are optional."""

import logging
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from bench.core.records import ReadOptions
from bench.records.io.header import ColumnSpec
from bench.records.io.reader import open_table
from bench.records.io.words import trimmed

from ..arrays import strings
from ..rules import load_rules
from ..terminology import Terminology

_COLUMNS = ("concept", "term", "group", "parents")

log = logging.getLogger(__name__)


def _other_concepts(table: pa.Table, path: Path) -> pa.Array:
    """The concepts that have a group, and none whose mentions are kept."""
    grouped = table.select(["concept", "group"]).drop_null()
    kept = pc.is_in(pc.utf8_lower(grouped["group"]), pa.array(load_rules().lists["terms.groups"], pa.string()))
    others = grouped.filter(pc.invert(pc.is_in(grouped["concept"], grouped["concept"].filter(kept).unique())))
    if len(others):
        groups = ", ".join(sorted(others["group"].unique().to_pylist())[:10])
        log.warning("%s: concepts of these groups are found but not kept: %s.", path.name, groups)
    return strings(others["concept"].unique())


def read(path: Path) -> Terminology:
    parts = [pa.schema(dict.fromkeys(_COLUMNS, pa.large_string())).empty_table()]
    for cells in open_table(path, ColumnSpec(_COLUMNS[:2], _COLUMNS[2:], ReadOptions())).batches(_COLUMNS):
        part = pa.table({name: trimmed(cells[name]).cast(pa.large_string()) for name in _COLUMNS})
        nameless = pc.and_(pc.is_null(part["concept"]), pc.is_valid(part["term"]))
        cells.refuse("concept", nameless, "it is empty", "Give each term its concept.")
        parts.append(part)
    table = pa.concat_tables(parts)
    table = table.filter(pc.is_valid(table["concept"]))
    families = table.select(["concept", "parents"]).drop_null().group_by(["concept", "parents"]).aggregate([])
    parents = pc.utf8_split_whitespace(strings(families["parents"]))
    children = families["concept"].take(pc.list_parent_indices(parents))
    links = pa.table({"child": children, "parent": parents.flatten()})
    terms = table.filter(pc.is_valid(table["term"]))
    return Terminology.compile(strings(terms["concept"]), strings(terms["term"]), _other_concepts(table, path), links)
