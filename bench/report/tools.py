"""The numbers behind the page's two tools. They come from the public summary, so a tool shows nothing withheld."""

from typing import Any

from bench.report import text
from bench.report.details import Curves
from bench.report.formatting import with_interval
from bench.report.measures import common_labels
from bench.report.metric_names import MAIN, METRICS
from bench.report.summary import RowSummary, Summary


def tool_data(summary: Summary) -> dict[str, Any]:
    """By the name of each tool that has something to show."""
    tools = {"compare": _comparisons(summary), "slider": _sweeps(summary)}
    return {name: data for name, data in tools.items() if data}


def _comparisons(summary: Summary) -> dict[str, Any] | None:
    """`differences[i][j]` has, for each score, row i less row j and the verdict."""
    rows, names = summary.ranked, list(dict.fromkeys([summary.metadata.rank_by, *MAIN]))
    if not any(row.differences for row in rows):
        return None

    def compared(row: RowSummary, other: RowSummary, name: str) -> tuple[str, str]:
        difference = summary.difference(row, other, name)
        if difference is None or difference.holds_zero is None:
            return with_interval(difference, "+"), "no verdict"
        ahead = ((difference.mean or 0) > 0) != METRICS[name].lower_is_better
        verdict = "no difference is shown" if difference.holds_zero else f"{(row if ahead else other).model} is better"
        return with_interval(difference, "+"), verdict

    return {
        "models": [row.model for row in rows],
        "measures": [METRICS[name].title + text.scope(summary) for name in names],
        "scores": [[with_interval(row.scores.get(name)) for name in names] for row in rows],
        "differences": [[[compared(row, other, name) for name in names] for other in rows] for row in rows],
    }


def _sweeps(summary: Summary) -> list[dict[str, Any]]:
    """The most common label first. A sweep that has only its two ends is left out."""
    labels = common_labels(summary, None)
    sweeps = (_sweep(curves, summary) for curves in sorted(summary.curves, key=lambda own: labels.index(own.label)))
    return [sweep for sweep in sweeps if sweep["stops"]]


def _sweep(curves: Curves, summary: Summary) -> dict[str, Any]:
    """A stop is a threshold with its true and false alerts. It starts at the user's, or near the label's rate."""
    sweep = curves.sweep
    (_, cases, others), *stops = zip(sweep.thresholds, sweep.true_alerts, sweep.false_alerts, strict=True)
    stops = [(at, right, false) for at, right, false in stops if at < 1 and 0 < right + false < cases + others]
    wanted = summary.metadata.threshold or cases / (cases + others)
    start = min(range(len(stops)), key=lambda stop: abs(stops[stop][0] - wanted), default=0)
    return {
        "model": curves.model,
        "label": curves.label,
        "cases": cases,
        "others": others,
        "stops": stops,
        "start": start,
    }
