"""Chart review: a sample of the decisions behind a cohort's labels goes out, and comes back with verdicts."""

import logging
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.harness.boards.publish import save_pages
from bench.harness.store.folder import Store
from bench.harness.store.manifest import manifests
from bench.harness.store.reviews import RulePrecision, keep_verdicts, review_remarks, rule_precisions, stored_verdicts
from bench.records.io.reader import read_table
from bench.records.io.table import RowBatch
from bench.records.io.values import NO, YES
from bench.records.io.words import matches, plain
from bench.utils.csv_writer import write_csv

ITEMS_PER_RULE = 30
"""If all of 30 are right, the interval starts at 0.89."""
_RIGHT, _WRONG = f"{YES}|right|correct|agree|ok", f"{NO}|wrong|incorrect|disagree"
_UNSURE = r"\?|unsure|unclear|unknown|skip"

log = logging.getLogger(__name__)


def _decisions(cohort: Cohort) -> pa.Table:
    if cohort.decisions is None:
        raise UserError(
            "This task takes its labels as they are given, so it has no rules to review.",
            "Chart review is for haaki, hapi, haa and outcomes of your own, on MIMIC.",
        )
    return cohort.decisions


def _read(path: Path, options: ReadOptions) -> RowBatch:
    return read_table(path, {"item": "text", "verdict": "text"}, options=ReadOptions(encoding=options.encoding))


def write_review(cohort: Cohort, path: Path, options: ReadOptions) -> int:
    """Write the first items of each rule, and give their number. Items are hashes, so these are a seeded sample."""
    decisions, has_verdicts = _decisions(cohort), path.is_file() and path.stat().st_size > 0
    with suppress(UserError):
        has_verdicts = has_verdicts and pc.any(plain(_read(path, options)["verdict"]).is_valid()).as_py()
    if has_verdicts:
        raise UserError(f"{path} exists and may hold verdicts, which would be lost.", "Give --review another file.")
    rules = pc.binary_join_element_wise(decisions["kind"], decisions["rule"], "/").to_numpy()
    _, first, rule = np.unique(rules, return_index=True, return_inverse=True)
    sample = decisions.filter(np.arange(len(rules)) - first[rule] < ITEMS_PER_RULE)
    write_csv(sample.append_column("verdict", pa.nulls(len(sample), pa.string())), path)
    return len(sample)


def _verdicts(path: Path, options: ReadOptions) -> dict[str, bool | None]:
    rows = _read(path, options)
    items, words = plain(rows["item"]), pc.utf8_rtrim(plain(rows["verdict"]), ".!")
    unknown = pc.invert(matches(words, f"{_RIGHT}|{_WRONG}|{_UNSURE}"))
    rows.refuse(
        "verdict", unknown, "the verdict is not yes or no", "Write yes if the rule was right, no if not, or nothing."
    )
    right = pc.if_else(matches(words, _UNSURE), None, matches(words, _RIGHT))
    rows.refuse("item", pc.and_(items.is_null(), right.is_valid()), "the item is missing", "Restore it.")
    verdicts: dict[str, bool | None] = {}
    clashes = []
    for item, verdict in zip(items.to_pylist(), right.to_pylist(), strict=True):
        clashes.append(None not in (verdict, verdicts.get(item)) and verdict != verdicts[item])
        verdicts[item] = verdicts.get(item) if verdict is None else verdict
    rows.refuse(
        "verdict", pa.array(clashes, pa.bool_()), "an earlier row gives this item the other verdict", "Keep one."
    )
    return verdicts


def read_review(store: Store, cohort: Cohort, path: Path, options: ReadOptions) -> list[RulePrecision]:
    """Keep a reviewed file's verdicts, and write again the boards that they speak of.

    Returns:
        The precision of each rule, from all of the store's verdicts on this cohort.
    """
    decisions, verdicts = _decisions(cohort), _verdicts(path, options)
    given, known = {item for item, right in verdicts.items() if right is not None}, set(decisions["item"].to_pylist())
    if not given:
        raise UserError(f"{path.name} has no verdict.", "Write yes or no in its column `verdict`.")
    if not given & known:
        raise UserError(
            f"No item of {path.name} is in this cohort.", "Give the task, data and options that --review was given."
        )
    if stale := len(given - known):
        log.warning("%d verdicts are not counted, as the data or the rules no longer give their items.", stale)
    keep_verdicts(store, {item: right for item, right in verdicts.items() if item in known and right is not None})
    for manifest in manifests(store):
        if review_remarks(store, manifest):
            save_pages(store, manifest)
    return rule_precisions(decisions, stored_verdicts(store))
