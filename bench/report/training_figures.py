"""The figures of what a model learned: by the number of patients, by epoch, and as clusters."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bench.report.curve_figures import WIDTH, short
from bench.report.learning_curve import rows_with_curves, share_name
from bench.report.metric_names import METRICS
from bench.report.summary import Summary

MAX_LINES = 7
"""There are no more colours."""


def by_share(summary: Summary) -> Figure | None:
    """The best rows' learning curves. Each is set a little aside, so that their intervals do not overlap."""
    if not (rows := rows_with_curves(summary)[:MAX_LINES]):
        return None
    figure, names = Figure((WIDTH, 3.6)), list(rows[0].learning_curve[0].scores)
    shares = sorted({point.share for row in rows for point in row.learning_curve})
    for panel, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        lines = []
        for place, row in enumerate(rows):
            x = np.log2([point.share for point in row.learning_curve]) + 0.05 * (place - (len(rows) - 1) / 2)
            scores = [point.scores[name] for point in row.learning_curve]
            mean, low, high = np.array([(score.mean, score.low, score.high) for score in scores], float).T
            lines += panel.plot(x, mean, marker="o", markersize=4)
            panel.vlines(x, low, high, color=lines[-1].get_color(), linewidth=1, alpha=0.6)
        panel.set(xlabel="Share of the patients", ylabel=METRICS[name].title)
        panel.set_xticks(np.log2(shares), list(map(share_name, shares)))
    figure.legend(lines, [short(row.model) for row in rows], loc="outside lower center", ncols=4)
    return figure


def by_epoch(summary: Summary) -> Figure | None:
    """Each clustering model and those of its ablations that change K or, without any, the best networks."""
    counts = {row.model: row.clusters.count for row in summary.rows if row.clusters}
    trained = [row for row in summary.rows if row.epochs]
    rows = [row for row in trained if counts.get(row.model) not in (None, counts.get(row.row.ablation_of or ""))]
    if not (rows := rows or [row for row in trained if row.rank][:MAX_LINES]):
        return None
    name = "micro_f1" if all("micro_f1" in row.epochs for row in rows) else "f1"
    figure = Figure((WIDTH, 3.4))
    panel = figure.subplots()
    curves = [row.epochs.get(name, []) for row in rows]
    lines = [panel.plot(range(1, len(own) + 1), own, marker="." if len(own) < 30 else "")[0] for own in curves]
    panel.set(xlabel="Epoch", ylabel=f"Validation {METRICS[name].name}")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    names = [
        f"K = {counts[row.model]}: {short(row.model)}" if row.model in counts else short(row.model) for row in rows
    ]
    figure.legend(lines, names, loc="outside right center")
    return figure


def transitions(summary: Summary) -> Figure | None:
    """The moves between clusters, for the first three rows that have any."""
    every = [(row.model, row.clusters.transitions) for row in summary.rows if row.clusters and row.clusters.transitions]
    if not (rows := every[:3]):
        return None
    figure = Figure((WIDTH * (len(rows) + 1) / 4, 3.1))
    for panel, (model, cells) in zip(figure.subplots(1, len(rows), squeeze=False)[0], rows, strict=True):
        clusters = sorted({end for cell in cells for end in (cell.source, cell.target)})
        moves = np.full((len(clusters), len(clusters)), np.nan)
        for cell in cells:
            moves[clusters.index(cell.source), clusters.index(cell.target)] = cell.moves
        image = panel.imshow(moves, cmap="viridis_r", interpolation="none", vmin=0)
        ticks = range(0, len(clusters), -(-len(clusters) // 11))
        panel.set_xticks(ticks, [str(clusters[at]) for at in ticks], fontsize=8)
        panel.set_yticks(ticks, [str(clusters[at]) for at in ticks], fontsize=8)
        panel.set(title=short(model), xlabel="To cluster", ylabel="From cluster")
        figure.colorbar(image, ax=panel, shrink=0.6, ticks=MaxNLocator(4, integer=True))
    blank = "none, or withheld" if summary.metadata.protected else "none"
    figure.supxlabel(f"Colour: the number of moves. Blank: {blank}.", fontsize=9)
    return figure
