"""The measures that a reviewer asks for beside the ranking: the gain from notes, calibration and sample size."""

from bench.report import text
from bench.report.document import Block, Table
from bench.report.formatting import with_interval
from bench.report.metric_names import CALIBRATION, METRICS, READS, titles
from bench.report.summary import WANTED_WIDTHS, Summary

MAX_LABELS = 6
"""Tables that are repeated for each label are of the most common. The board's JSON has all."""


def common_labels(summary: Summary, most: int | None = MAX_LABELS) -> list[str]:
    return [label.name for label in sorted(summary.labels, key=lambda label: -label.positives) if label.defined][:most]


def gain_blocks(summary: Summary) -> list[Block]:
    """The rows, grouped by what they read."""
    rows = [
        [reads, text.model_name(row), with_interval(row.scores["auroc"]), with_interval(row.gain, "+")]
        for kind, reads in READS.items()
        for row in sorted(summary.ranked, key=lambda row: -(row.mean("auroc") or 0))
        if row.row.reads == kind and row.gain
    ]
    if not rows:
        return []
    chosen = "in each fold" if summary.metadata.folds > 1 else "here"
    return [
        Table(["Reads", "Model", "AUROC", "Gain"], rows, words=2),
        f"Gain is the paired difference in AUROC{text.scope(summary)} from the structured-only row that is best on "
        f"validation data {chosen}.",
    ]


def calibration_blocks(summary: Summary) -> list[Block]:
    names = ["brier", *CALIBRATION]
    rows = [[text.model_name(row), *(with_interval(row.scores.get(name)) for name in names)] for row in summary.ranked]
    if not any("oe_ratio" in row.scores for row in summary.ranked):
        return []
    return [
        "Risks that are right have a slope of 1, an intercept of 0 and an O:E (observed over expected cases) of 1. A "
        f"slope under 1 means that they are too extreme, and an O:E under 1 that they are too high. These are means"
        f"{text.scope(summary) or ' over seeds'}.",
        Table(["Model", *titles(names)], rows),
    ]


def calibration_line(summary: Summary) -> str:
    best = summary.row(summary.best)
    if best is None or best.rank is None:
        return ""
    parts = (f"{METRICS[name].name} {with_interval(best.scores[name])}" for name in CALIBRATION[:3])
    return f"The risks of {best.model}{text.scope(summary)}: {', '.join(parts)}."


def sample_size_line(summary: Summary) -> str:
    """Whether the test set is large enough, for the label that needs most."""
    needed = {
        name: max(sizes)
        for name in WANTED_WIDTHS
        if (sizes := [label.people_needed[name] for label in summary.labels if name in label.people_needed])
    }
    if not needed or summary.people is None or not summary.enough:
        return ""
    wanted = (
        f"{people:,} for {'standardised ' * (name == 'net_benefit')}{METRICS[name].name} "
        f"to within {WANTED_WIDTHS[name] / 2:g}"
        for name, people in needed.items()
    )
    known = summary.people * (1 - max(label.unknown or 0 for label in summary.labels) / (summary.examples or 1))
    short = [METRICS[name].name for name, people in needed.items() if people > known]
    verdict = f"too small for {', '.join(short)}" if short else "large enough"
    needs = "its most demanding label needs" if len(summary.labels) > 1 else "it needs"
    has = f"{known:,.0f} patients{' with a known label' * (known < summary.people)}"
    split = text.SPLITS[summary.metadata.split]
    return f"The {split} set is {verdict}. It has {has}, and {needs} about {', '.join(wanted)}."
