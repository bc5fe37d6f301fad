"""The figures that are drawn from sweeps over thresholds. Their dots and legends carry the tables' own numbers."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from bench.report.details import Curves
from bench.report.document import one_line
from bench.report.formatting import score
from bench.report.measures import common_labels
from bench.report.summary import Summary
from bench.scoring.metrics import net_benefit

WIDTH = 8.0
"""Of every figure, in inches."""
REFERENCE: dict[str, Any] = {"color": "#999999", "linewidth": 1, "linestyle": ":"}
WHOLE = (-0.02, 1.02)
MAX_PANELS = 30
RISK_BARS = 20


def short(text: str) -> str:
    """A name that leaves room for the plot."""
    text = one_line(text)
    return text if len(text) <= 32 else f"{text[:31]}…"


def _sweep(curves: Curves) -> NDArray[np.float64]:
    """[3, thresholds]: thresholds, true alerts and false alerts."""
    return np.array([curves.sweep.thresholds, curves.sweep.true_alerts, curves.sweep.false_alerts])


def _from_table(summary: Summary, curves: Curves, name: str) -> float:
    """The score that the tables give for these curves' model and label. NaN if it is withheld."""
    row, at = summary.row(curves.model), [label.name for label in summary.labels].index(curves.label)
    value = row.each_label[name][at] if row and name in row.each_label else None
    return np.nan if value is None else value


def _dot(panel: Axes, x: float, y: float, line: Line2D) -> None:
    panel.plot(x, y, "o", color=line.get_color(), markeredgecolor="white", zorder=3)


def _roc(panel: Axes, summary: Summary, curves: Curves) -> Line2D:
    _, tp, fp = _sweep(curves)
    (line,) = panel.plot(np.r_[fp / fp[0], 0], np.r_[tp / tp[0], 0])
    _dot(panel, 1 - _from_table(summary, curves, "specificity"), _from_table(summary, curves, "sensitivity"), line)
    return line


def _of_best(summary: Summary) -> list[Curves]:
    """The best model's curves, on the most common labels."""
    own = {curves.label: curves for curves in summary.curves if curves.model == summary.best}
    return [own[label] for label in common_labels(summary) if label in own]


def overview(summary: Summary) -> Figure | None:
    """With one label the best models; with several, the best model on the most common labels."""
    by_label = summary.scored_labels > 1
    if not (series := _of_best(summary) if by_label else summary.curves):
        return None
    figure = Figure((WIDTH, 7.2))
    (roc, recall), (calibration, decision) = figure.subplots(2, 2)
    lines, names, rates, highest = [], [], [], 0.01
    for curves in series:
        at, tp, fp = _sweep(curves)
        lines.append(_roc(roc, summary, curves))
        name = f"{short(curves.model)}: {short(curves.label)}" if by_label else short(curves.model)
        names.append(f"{name} (AUROC {score(_from_table(summary, curves, 'auroc'))})")
        some, colour = tp > 0, lines[-1].get_color()
        recall.plot(tp[some] / tp[0], tp[some] / (tp + fp)[some])
        if sensitivity := _from_table(summary, curves, "sensitivity"):
            _dot(recall, sensitivity, _from_table(summary, curves, "precision"), lines[-1])
        if smooth := curves.calibration:
            calibration.plot(smooth.risks, smooth.observed, color=colour)
            highest = max([highest, *smooth.risks, *smooth.observed])
            if curves is series[0]:
                calibration.fill_between(smooth.risks, smooth.low, smooth.high, color=colour, alpha=0.15, linewidth=0)
        decision.plot(at[at < 1], net_benefit(tp[at < 1], fp[at < 1], tp[0] + fp[0], at[at < 1]))
        rates.append(tp[0] / (tp[0] + fp[0]))

    seen = (0, min(1.08 * highest, 1))
    roc.plot([0, 1], [0, 1], **REFERENCE)
    roc.set(title="ROC (dot: the threshold)", xlabel="1 - specificity", ylabel="Sensitivity", xlim=WHOLE, ylim=WHOLE)
    recall.set(
        title="Precision-recall (dot: the threshold)", xlabel="Recall", ylabel="Precision", xlim=WHOLE, ylim=WHOLE
    )
    calibration.plot([0, 1], [0, 1], **REFERENCE)
    calibration.set(
        title="Calibration (band: 95%)", xlabel="Predicted risk", ylabel="Observed rate", xlim=seen, ylim=seen
    )
    decision.axhline(0, color=REFERENCE["color"], linewidth=1)
    if not by_label:
        risks = np.linspace(0, 0.99, 100)
        recall.axhline(rates[0], **REFERENCE)
        decision.plot(risks, net_benefit(rates[0], 1 - rates[0], np.ones(1), risks), **REFERENCE)
    decision.set(
        title="Decision curve" if by_label else "Decision curve (dotted: act on all)",
        xlabel="Risk at which to act",
        ylabel="Net benefit",
        xlim=seen,
        ylim=(-0.1 * max(rates), 1.05 * max(rates)),
    )
    figure.legend(lines, names, loc="outside lower center", ncols=2)
    return figure


def _panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    columns = min(count, 3 if count <= 9 else 5)
    rows = -(-count // columns)
    figure = Figure((WIDTH, 0.9 + height * rows * min(3 / columns, 1.2)))
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def roc_by_label(summary: Summary) -> Figure | None:
    labels = common_labels(summary, MAX_PANELS)
    if len(labels) < 2 or not summary.curves:
        return None
    figure, panels = _panels(len(labels), 2.5)
    for panel, label in zip(panels, labels, strict=True):
        lines = {short(each.model): _roc(panel, summary, each) for each in summary.curves if each.label == label}
        panel.plot([0, 1], [0, 1], **REFERENCE)
        panel.set(xlim=WHOLE, ylim=WHOLE, xticks=[0, 1], yticks=[0, 1])
        panel.set_title(short(label), fontsize=10 if len(labels) <= 9 else 6)
    figure.supylabel("Sensitivity against 1 - specificity", fontsize=9)
    figure.legend(list(lines.values()), list(lines), loc="outside lower center", ncols=3)
    return figure


def risks_by_outcome(summary: Summary) -> Figure | None:
    """Each outcome's risks as a density, so that bars of unequal width compare."""
    if not (series := _of_best(summary)):
        return None
    figure, panels = _panels(len(series), 2.3)
    for panel, curves in zip(panels, series, strict=True):
        at, *alerts = _sweep(curves)
        end = next((risk for risk, left in zip(at, np.sum(alerts, 0), strict=True) if not left), 1.0)
        first = np.unique(np.searchsorted(at, np.arange(RISK_BARS) * end / RISK_BARS - 1e-9))
        first = first[first < np.searchsorted(at, end)]
        edges = np.r_[at[first], end]
        bars = [
            panel.stairs(-np.diff(own[first], append=0) / own[0] / np.diff(edges), edges, fill=True, alpha=0.55)
            for own in alerts
        ]
        panel.set(title=f"{short(curves.model)}: {short(curves.label)}", xlabel="Predicted risk", yticks=[])
    figure.legend(bars, ["positive", "negative"], loc="outside lower center", ncols=2)
    return figure
