"""A chart review's verdicts, which the store keeps so that every board of the reviewed labels can quote them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bench.core.privacy import MIN_PATIENTS
from bench.harness.store.cohort_files import COHORTS, load_cohort
from bench.harness.store.folder import Store
from bench.harness.store.manifest import Manifest
from bench.utils.atomic import write_atomically
from bench.utils.serialise import read_json, to_json

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class RulePrecision:
    kind: str
    rule: str
    reviewed: int
    right: int
    patients: int

    def __str__(self) -> str:
        """The share that was right, with its 95% Wilson interval."""
        from scipy.stats import binomtest

        low, high = binomtest(self.right, self.reviewed).proportion_ci(method="wilson")
        return f"{self.right / self.reviewed:.2f} ({low:.2f} to {high:.2f})"


def _file(store: Store) -> Path:
    return store.results.root / "reviews" / "verdicts.json"


def stored_verdicts(store: Store) -> dict[str, bool]:
    """Whether the rule was right, for each reviewed item of `Cohort.decisions`."""
    return dict(read_json(_file(store))) if _file(store).is_file() else {}


def keep_verdicts(store: Store, verdicts: Mapping[str, bool]) -> None:
    """Add to the stored verdicts. A later one replaces an earlier one of its item."""
    with store.results.lock("reviews", "verdicts"):
        kept = {**stored_verdicts(store), **verdicts}
        _file(store).parent.mkdir(exist_ok=True)
        write_atomically(_file(store), to_json(kept))


def rule_precisions(decisions: pa.Table, verdicts: Mapping[str, bool]) -> list[RulePrecision]:
    import pyarrow as pa
    import pyarrow.compute as pc

    by_rule = defaultdict(list)
    for row in decisions.filter(pc.is_in(decisions["item"], pa.array(list(verdicts), pa.string()))).to_pylist():
        by_rule[row["kind"], row["rule"]].append((verdicts[row["item"]], row["patient_id"]))
    return [
        RulePrecision(*rule, len(rows), sum(right for right, _ in rows), len({patient for _, patient in rows}))
        for rule, rows in by_rule.items()
    ]


def review_remarks(store: Store, manifest: Manifest) -> list[str]:
    """What a board says of the review of its labels. It gives no count, and no figure that rests on few patients."""
    verdicts, key = stored_verdicts(store), manifest.ground_truth[0]
    decisions = load_cohort(store, key).decisions if verdicts and store.results.has(COHORTS, key) else None
    found = rule_precisions(decisions, verdicts) if decisions else []
    few = "withheld, as too few were reviewed"
    quoted = (f"{each.kind} by '{each.rule}' {each if each.patients >= MIN_PATIENTS else few}" for each in found)
    return [f"Chart review gave the label rules this precision (95% interval): {'; '.join(quoted)}."] if found else []
