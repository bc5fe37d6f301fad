"""A board's alerts in words and tables: how many are raised at a threshold, and how many of those are right."""

from bench.report import text
from bench.report.details import Alerts
from bench.report.document import Block, Table
from bench.report.formatting import WITHHELD, count, scaled, with_interval
from bench.report.measures import common_labels
from bench.report.summary import Summary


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
