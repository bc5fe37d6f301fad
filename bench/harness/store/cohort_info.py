"""A description of one fold's cohort. It stays in the store when the cohort leaves the cache."""

from __future__ import annotations

from dataclasses import dataclass, field
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from bench.core.cohort import Cohort, SplitSize
from bench.core.results import Count
from bench.core.traits import TrainingLayout
from bench.utils.cache import Cache
from bench.utils.serialise import digest

if TYPE_CHECKING:
    import pyarrow as pa

STEPS_AT_ONCE = 4096


@dataclass(frozen=True)
class Leak:
    """One input that nearly gives a label away. It may quote a term, so it is shown only to the user."""

    label: str
    input: str
    auroc: float

    def __str__(self) -> str:
        return f"Possible leak: {self.input} nearly gives away '{self.label}', with an AUROC of {self.auroc:.2f} alone."


@dataclass(frozen=True)
class CohortInfo:
    layout: TrainingLayout
    flow: dict[str, Count]
    included: Count
    remarks: tuple[str, ...]
    fingerprint: str
    """Equal for cohorts with equal steps, examples and notes, whichever release built them."""
    unused_rows: dict[str, int] = field(default_factory=dict)
    folds: int = 1
    weighted: bool = False
    """Whether some labels are unknown or censored."""
    leaks: tuple[Leak, ...] = ()
    split_by: str | None = None
    sizes: dict[str, SplitSize] = field(default_factory=dict)
    events_key: str = ""
    """The key of the cohort's structured data, if it has any."""
    events_fingerprint: str = ""
    """Equal for cohorts whose examples read the same structured data. Rows that read only notes do not depend on it."""

    @classmethod
    def of(cls, cohort: Cohort, cache: Cache) -> CohortInfo:
        import pyarrow.compute as pc

        visits, excluded = cohort.visits, pc.field("status") == "excluded"
        return cls(
            layout=cohort.layout(),
            flow={rule: _count(visits.filter(excluded & (pc.field("reason") == rule))) for rule in cohort.flow},
            included=_count(visits.filter(~excluded)),
            remarks=cohort.remarks,
            fingerprint=fingerprint(cohort, cache),
            unused_rows=dict(cohort.row_counts),
            folds=cohort.folds,
            weighted=cohort.label_weights() is not None,
            split_by=cohort.split_by,
            sizes=cohort.split_sizes(),
            events_key=cohort.events.key if cohort.events else "",
            events_fingerprint=_events_fingerprint(cohort),
        )

    def metadata(self) -> dict[str, Any]:
        """The fields of `BoardMetadata` that the cohort decides."""
        traits = self.layout.traits
        own = {
            name: getattr(self, name) for name in ("flow", "included", "remarks", "unused_rows", "folds", "split_by")
        }
        shared = {name: getattr(traits, name) for name in ("protocol", "forecast", "classes", "horizon")}
        shared["daily"] = traits.daily and traits.protocol == "strict"  # `paper` scores an admission once
        if labels := ", ".join(dict.fromkeys(leak.label for leak in self.leaks)):
            own["remarks"] += (f"The leak check found one input that nearly gives away {labels}. `cohort` names it.",)
        return own | shared | {"label_names": self.layout.label_names}


def _count(visits: pa.Table) -> Count:
    return Count(len(visits), len(visits["patient_id"].unique()))


def _events_fingerprint(cohort: Cohort) -> str:
    if not (events := cohort.events):
        return ""
    until = sha256(cohort.examples["until"].to_numpy().tobytes()).hexdigest()
    return digest(events.key, events.withheld, until)


def fingerprint(cohort: Cohort, cache: Cache) -> str:
    import pyarrow as pa
    import pyarrow.compute as pc

    read = sha256()
    for part in cohort.steps.select(["notes" if cohort.notes else "observations"]).to_batches(STEPS_AT_ONCE):
        for step in pc.binary_join(part[0].cast(pa.list_(pa.string())), " ").to_pylist():
            read.update(f"{step}\n".encode())
    if (weights := cohort.label_weights()) is not None:
        read.update(weights.tobytes())
    examples = cohort.examples.select(["start", "stop", "window", "patient_id", "split"]).to_pydict()
    labels = cohort.label_names, cohort.labels().tolist()
    notes = cohort.notes and cache.content(cohort.notes)
    return digest(examples, labels, cohort.steps["hours"].to_pylist(), read.hexdigest(), notes)
