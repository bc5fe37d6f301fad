"""The tables that a reviewer or a hospital asks for: gain, calibration, alerts, sample size and Table 1."""

from collections.abc import Sequence

from bench.report import text
from bench.report.details import Alerts, Tally
from bench.report.document import WITHHELD, Block, Table, count, scaled, with_interval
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


def alerts_line(summary: Summary) -> str:
    """How many of the best model's alerts are right, at the board's threshold."""
    best, metadata = summary.row(summary.best), summary.metadata
    if best is None or best.rank is None:
        return ""
    precision, sensitivity = best.mean("precision"), best.mean("sensitivity")
    if precision is None or sensitivity is None:
        return f"How many alerts of {best.model} are right is withheld, as it would describe 1 to 10 patients."
    start = f"At a risk of {metadata.threshold:g} or more" if metadata.threshold else "At its own threshold"
    if (counts := best.alerts) is None:
        averaged = text.scope(summary) or " over the labels" * (len(metadata.label_names) > 1)
        right = f"{precision:.0%} of the alerts of {best.model} are right"
        return f"{start}, {right}, and they find {sensitivity:.0%} of the cases, on average{averaged}."
    if not counts.alerts:
        return f"{start}, {best.model} raises no alert."
    unit, right = "patient-days" if metadata.daily else "examples", f"{counts.true_alerts / counts.alerts:.0%}"
    found = f"they find {sensitivity:.0%} of the positive {unit}{text.scope(summary)}"
    if summary.labels[0].unknown != 0:  # the counts are then weighted, or of part of the examples
        raised = f"alerts on {best.mean('alert_rate'):.0%} of the {unit}"
    else:
        raised = f"{count(counts.alerts)} alerts in {count(summary.examples)} {unit}"
        right = f"{count(counts.true_alerts)} ({right})"
    return f"{start}, {best.model} raises {raised}. Of these, {right} are right, and {found}."


def alert_blocks(summary: Summary) -> list[Block]:
    """The best model's alerts at a few thresholds."""
    blocks: list[Block] = []
    by_label = {curves.label: curves.alerts for curves in summary.curves if curves.model == summary.best}
    for label in common_labels(summary):
        if label not in by_label:
            continue
        heading = f"Alerts of {summary.best} for {label}"
        if table := by_label[label]:
            cells = [_alert_cells(alerts, summary.metadata.daily) for alerts in table]
            columns = list(dict.fromkeys(name for row in cells for name in row))
            blocks += [f"{heading}:", Table(columns, [[row.get(name, WITHHELD) for name in columns] for row in cells])]
        else:
            blocks.append(f"{heading} are withheld: each threshold leaves a cell of 1 to 10 patients.")
    return blocks


def _alert_cells(alerts: Alerts, daily: bool) -> dict[str, str]:
    scores = alerts.scores
    cells = {
        "Risk from": "own" if alerts.threshold is None else f"{alerts.threshold:g}",
        "Alerts": count(alerts.alerts),
        "Right": count(alerts.true_alerts),
        "Missed": count(alerts.missed),
        f"Alerts for 100 {'patient-days' if daily else 'examples'}": scaled(scores["alert_rate"], 100),
        "Sensitivity": with_interval(scores["sensitivity"]),
        "Precision": with_interval(scores["precision"]),
        "Needed to evaluate": scaled(alerts.number_needed),
        "Net benefit": with_interval(scores["net_benefit"]) if "net_benefit" in scores else "",
    }
    if alerts.people_alerted:
        cells["Patients ever alerted (%)"] = scaled(alerts.people_alerted, 100)
    if alerts.lead_hours:
        cells["Lead time (h)"] = scaled(alerts.lead_hours)
    return cells


ALERTS_GUIDE = (
    "Counts are of examples, weighted where labels are censored, and means over seeds. A fit's own threshold was "
    "chosen on validation data, or is 0.5 where none was chosen. Needed to evaluate is the number of alerts for each "
    "right one. Net benefit is the right alerts for each example, less the false ones weighted by the odds of the "
    "threshold."
)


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


def split_names(summary: Summary) -> list[str]:
    """The columns of Table 1."""
    return ["All folds" if summary.metadata.folds > 1 else text.SPLITS[own.split].title() for own in summary.table_one]


def table_one_blocks(summary: Summary) -> list[Block]:
    """By split and, where there is one label, by outcome."""
    splits, by_outcome = summary.table_one, len(summary.labels) == 1
    if not splits:
        return []
    parts = ["", ", positive", ", other"] if by_outcome else [""]

    def sizes(tally: Tally) -> list[int]:
        return [tally.examples, tally.positives[0], tally.examples - tally.positives[0]][: len(parts)]

    def cells(tallies: Sequence[Tally | None]) -> list[str]:
        return [
            cell
            for tally, split in zip(tallies, splits, strict=True)
            for cell in (map(_share, sizes(tally), sizes(split.total)) if tally else [""] * len(parts))
        ]

    rows = [
        ["Patients", *(cell for split in splits for cell in [count(split.people), "", ""][: len(parts)])],
        ["Examples", *(count(size) for split in splits for size in sizes(split.total))],
    ]
    for at, label in enumerate([] if by_outcome else summary.labels):
        rows.append([label.name, *(_share(split.total.positives[at], split.total.examples) for split in splits)])
    groups = {(column, name) for split in splits for column, own in split.groups.items() for name in own}
    for column, name in sorted(groups):
        rows.append(
            [f"{column}: {name or '(not recorded)'}", *cells([s.groups.get(column, {}).get(name) for s in splits])]
        )
    empty = "has none there, or is withheld" if summary.metadata.protected else "has none there, or is among the rarest"
    return [
        f"Examples, and their share of the column. A group with an empty cell {empty}.",
        Table(["", *(name + part for name in split_names(summary) for part in parts)], rows),
    ]


def _share(part: int, whole: int) -> str:
    return f"{part:,} ({part / whole:.0%})" if whole else "0"
