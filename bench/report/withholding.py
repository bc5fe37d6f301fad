"""The one step between a summary and anything that is written for others to read."""

from typing import Any

from bench.core.privacy import MIN_PATIENTS
from bench.report.disclosure import few
from bench.report.names import SPEEDS, Json

DECIMALS = 4


def withhold(summary: Json) -> Json:
    """The summary without its small groups, and without the cells that would give them away."""
    public: Json = _without_private(summary.get("publishable", summary))
    if not summary["head"]["synthetic"]:
        _withhold_flow(public["head"], few(summary["patients"]))
    if public["head"]["included"]["visits"] is None:  # speeds times seconds are the sizes of the splits
        for row in public["rows"]:
            row["cost"] = row["cost"] and row["cost"] | dict.fromkeys(SPEEDS)
    return public


def _without_private(value: Any) -> Any:
    """A rounded copy, without the entries of lists that are marked private."""
    if isinstance(value, dict):
        return {key: _without_private(item) for key, item in value.items() if key != "private"}
    if isinstance(value, list):
        return [_without_private(item) for item in value if not (isinstance(item, dict) and item.get("private"))]
    return round(value, DECIMALS) + 0.0 if isinstance(value, float) else value


def _withhold_flow(head: Json, small_split: bool) -> None:
    """A source's size is often public, so the withheld counts must be several, and too many to take apart.

    Further counts are taken from the last rule backwards: another task's board may show the first rules, and the
    smallest count would be bounded by those still shown. The cohort is withheld with a small scored split, which is a
    known share of it.
    """
    counts = [count for count in (*reversed(head["flow"]), head["included"]) if count["visits"]]
    hidden = [few(count["patients"]) or (small_split and count is head["included"]) for count in counts]

    def enough() -> bool:
        pool = [count for count, hide in zip(counts, hidden, strict=True) if hide]
        return len(pool) > 1 and sum(count["patients"] for count in pool) >= MIN_PATIENTS + len(pool)

    while any(hidden) and not all(hidden) and not enough():
        hidden[hidden.index(False)] = True
    for count, hide in zip(counts, hidden, strict=True):
        if hide:
            count.update(visits=None, patients=None)
