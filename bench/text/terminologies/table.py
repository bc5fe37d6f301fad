"""A table of `concept, term, group, parents`; the last two are optional."""

import logging
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from bench.core.errors import UserError
from bench.records.saved import read_table

from ..arrays import strings
from ..rules import load_rules
from ..terminology import Terminology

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
    table = read_table(path, ("concept", "term"), ("group", "parents"))
    nameless = pc.and_(pc.is_null(table["concept"]), pc.is_valid(table["term"]))
    if pc.any(nameless).as_py():
        term = table["term"].filter(nameless)[0]
        raise UserError(
            f"{path}: the term '{term}' has nothing in the column 'concept'.", "Give each term its concept."
        )
    table = table.filter(pc.is_valid(table["concept"]))
    families = table.select(["concept", "parents"]).drop_null().group_by(["concept", "parents"]).aggregate([])
    parents = pc.utf8_split_whitespace(strings(families["parents"]))
    children = families["concept"].take(pc.list_parent_indices(parents))
    links = pa.table({"child": children, "parent": parents.flatten()})
    terms = table.filter(pc.is_valid(table["term"]))
    return Terminology.compile(strings(terms["concept"]), strings(terms["term"]), _other_concepts(table, path), links)
