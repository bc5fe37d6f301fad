"""ROC, precision-recall, reliability and decision curves, all from one set of risk bins."""

import numpy as np
from matplotlib.figure import Figure

from bench.report.document import one_line
from bench.report.names import Json

RELIABILITY_POINTS = 10
RISKS = np.linspace(0.01, 0.99, 50)
REFERENCE = {"color": "#999999", "linewidth": 1, "linestyle": ":"}


def short(text: str) -> str:
    """A name that leaves room for the plot."""
    text = one_line(text)
    return text if len(text) <= 32 else f"{text[:31]}…"


def curves(summary: Json) -> Figure | None:
    series = [curve for curve in summary["curves"] if len(curve["bins"]) > 1]
    if not series:
        return None
    figure = Figure((8, 7.2))
    (roc, recall), (reliability, decision) = figure.subplots(2, 2)
    by_label = len({curve["label"] for curve in summary["curves"]}) > 1
    lines, names, rates, highest = [], [], [], 0.0
    for curve in series:
        examples, positives, risk = (
            np.array([b[key] for b in curve["bins"]], float) for key in ("examples", "positives", "risk")
        )
        tp, fp, chosen = np.cumsum(positives), np.cumsum(examples - positives), curve["threshold"]
        lines += roc.plot(np.r_[0, fp / fp[-1]], np.r_[0, tp / tp[-1]])
        names.append(f"{short(curve['model'])}: {short(curve['label'])}" if by_label else short(curve["model"]))
        colour = lines[-1].get_color()
        recall.plot(tp / tp[-1], tp / (tp + fp))
        roc.plot(1 - chosen["specificity"], chosen["sensitivity"], "o", color=colour, markeredgecolor="white", zorder=3)
        if chosen["sensitivity"]:
            recall.plot(
                chosen["sensitivity"], chosen["precision"], "o", color=colour, markeredgecolor="white", zorder=3
            )

        starts = np.arange(0, len(examples), -(-len(examples) // RELIABILITY_POINTS))
        size, seen, expected = (np.add.reduceat(x, starts) for x in (examples, positives, risk * examples))
        reliability.plot(expected / size, seen / size, marker=".")
        highest = max(highest, (seen / size).max(), (expected / size).max())

        treated = risk >= RISKS[:, None]
        decision.plot(
            RISKS, (treated @ positives - treated @ (examples - positives) * RISKS / (1 - RISKS)) / examples.sum()
        )
        rates.append(tp[-1] / examples.sum())

    whole, seen_range = (-0.02, 1.02), (0, 1.08 * highest)
    roc.plot([0, 1], [0, 1], **REFERENCE)
    roc.set(title="ROC (dot: chosen threshold)", xlabel="1 - specificity", ylabel="Sensitivity", xlim=whole, ylim=whole)
    recall.set(
        title="Precision-recall (dot: chosen threshold)", xlabel="Recall", ylabel="Precision", xlim=whole, ylim=whole
    )
    reliability.plot([0, 1], [0, 1], **REFERENCE)
    reliability.set(
        title="Reliability", xlabel="Predicted risk", ylabel="Observed rate", xlim=seen_range, ylim=seen_range
    )
    decision.axhline(0, color=REFERENCE["color"], linewidth=1)
    if not by_label:
        recall.axhline(rates[0], **REFERENCE)
        decision.plot(RISKS, rates[0] - (1 - rates[0]) * RISKS / (1 - RISKS), **REFERENCE)
    decision.set(
        title="Decision curve" if by_label else "Decision curve (dotted: act on all)",
        xlabel="Risk at which to act",
        ylabel="Net benefit",
        xlim=(0, min(seen_range[1], 1)),
        ylim=(-0.1 * max(rates), 1.05 * max(rates)),
    )
    figure.legend(lines, names, loc="outside lower center", ncols=2 if by_label else 3)
    return figure
