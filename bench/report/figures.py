"""A board's figures as SVG, drawn from its public summary. The same summary gives the same bytes."""

import io
import re
import warnings
from collections.abc import Callable, Sequence

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from bench.report.curve_figures import WIDTH, overview, risks_by_outcome, roc_by_label, short
from bench.report.metric_names import MAIN, METRICS
from bench.report.summary import RowSummary, Summary
from bench.report.text import model_name, scope
from bench.report.training_figures import by_epoch, by_share, transitions

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"]
"""Okabe and Ito's, which readers with any colour vision can tell apart."""
KINDS = {
    "could be the best": COLOURS[0],
    "below the leader": COLOURS[4],
    "no verdict": COLOURS[5],
    "control": "#777777",
}
FONT = "font-family: 'DejaVu Sans', sans-serif"
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "noterisk",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.titlesize": 10,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


def draw(summary: Summary) -> dict[str, str]:
    """The figures that this board has something to show in, by name."""
    makers: dict[str, Callable[[Summary], Figure | None]] = {
        "ranking": _ranking,
        "curves": overview,
        "roc": roc_by_label,
        "risks": risks_by_outcome,
        "cost": _cost,
        "learning": by_share,
        "epochs": by_epoch,
        "transitions": transitions,
    }
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the reader's browser draws the text, in any script
        return {name: _svg(figure, summary) for name, make in makers.items() if (figure := make(summary))}


def _svg(figure: Figure, summary: Summary) -> str:
    metadata = summary.metadata
    source = f"{short(metadata.task)} on {short(metadata.dataset)}{scope(summary)}"
    source += " (synthetic data)" * metadata.synthetic
    figure.suptitle(source, x=0.01, ha="left", fontsize=9, color="#555555")
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = text.getvalue()
    svg = re.sub(r"<[^>]+>\s*", _tighten, svg[svg.index("<svg") :])
    return svg.replace("<svg ", f'<svg style="{FONT}" ', 1) + "\n"


def _tighten(tag: re.Match[str]) -> str:
    """A tag without line breaks, unused ids, what SVG inherits or implies, or positions finer than 0.1 points."""
    text = re.sub(rf'(?<=<g) id="[^"]*"| transform="rotate\(-?0 [^"]*"|; {FONT}', "", " ".join(tag[0].split()))
    if text.startswith("<image"):
        return text
    text = re.sub(r"(\d\.\d)\d+", r"\1", text)
    if text.startswith("<path"):
        text = re.sub(r"[ML] [-\d. L]+", lambda lines: lines[0].replace(" L ", " "), text)
    return "" if text == "<g/>" else text


def _kind(row: RowSummary) -> str:
    tied, below, undecided, control = KINDS
    return control if row.row.control else undecided if row.tied is None else tied if row.tied else below


def _key(figure: Figure, rows: list[RowSummary], *more: Line2D) -> None:
    kinds = [kind for kind in KINDS if kind in map(_kind, rows)]
    dots = [Line2D([], [], color=KINDS[kind], marker="o", linestyle="", label=kind) for kind in kinds]
    figure.legend(handles=[*dots, *more], loc="outside lower center", ncols=4)


def _ladder(rows: list[RowSummary], widths: tuple[int, int]) -> tuple[Figure, list[Axes]]:
    """Two panels. The first names the models, best at the top."""
    figure = Figure((WIDTH, max(1.3 + 0.22 * len(rows), 2.8)))
    panels = list(figure.subplots(1, 2, width_ratios=widths))
    for panel in panels:
        panel.grid(axis="x", color="#e5e5e5")
        panel.set_axisbelow(True)
    panels[0].set_yticks(range(len(rows)), [short(model_name(row)) for row in rows])
    panels[0].set_ylim(len(rows) - 0.4, -0.6)
    return figure, panels


def _dots(panel: Axes, rows: list[RowSummary], x: Sequence[object], y: ArrayLike, style: str = "o") -> None:
    """A mark for each row, in its kind's colour. `x` and `y` are [rows], or [rows, points] for a line each."""
    for kind, colour in KINDS.items():
        own = [_kind(row) == kind for row in rows]
        panel.plot(np.asarray(x, float)[own].ravel(), np.asarray(y)[own].ravel(), style, color=colour, markersize=5)


def _ranking(summary: Summary) -> Figure | None:
    if not (rows := summary.ranked):
        return None
    figure, panels = _ladder(rows, (1, 1))
    panels[1].set(yticks=[], ylim=panels[0].get_ylim())
    best = []
    for panel, name in zip(panels, dict.fromkeys([summary.metadata.rank_by, *MAIN[::-1]]), strict=False):
        scores = [row.scores[name] for row in rows]
        _dots(panel, rows, [(s.low, s.high, np.nan) for s in scores], [[at] * 3 for at in range(len(rows))], "-")
        _dots(panel, rows, [s.mean for s in scores], range(len(rows)))
        if summary.best_possible and (limit := summary.best_possible.scores[name].mean) is not None:
            best = [panel.axvline(limit, color=COLOURS[2], linestyle="--", label="best possible")]
        panel.set_xlabel(METRICS[name].title)
    _key(figure, rows, *best)
    return figure


def _cost(summary: Summary) -> Figure | None:
    """Each model's time, and beside it score against time. Only the frontier is named there: more would overlap."""
    name = summary.metadata.rank_by
    times = {row.model: row.cost.fit_seconds for row in summary.ranked if row.cost and row.cost.fit_seconds}
    rows = [row for row in summary.ranked if row.model in times]
    if len(rows) < 2:
        return None
    figure, (ladder, plane) = _ladder(rows, (2, 3))
    seconds, scores = list(times.values()), [row.mean(name) or 0 for row in rows]
    ladder.grid(axis="y", color="#eeeeee")
    _dots(ladder, rows, seconds, range(len(rows)))
    frontier = [at for at in range(len(rows)) if seconds[at] == min(seconds[: at + 1])][::-1]
    corners = [seconds[at] for at in frontier], [scores[at] for at in frontier]
    (line,) = plane.plot(*corners, drawstyle="steps-post", color="#999999", linewidth=1, label="best for its time")
    _dots(plane, rows, seconds, scores)
    room, height = 0.19 * (np.ptp(scores) or 1) / (figure.get_figheight() - 1.2), -np.inf
    for at in sorted(frontier, key=lambda at: scores[at]):
        height = max(scores[at] + room / 3, height + room)
        plane.text(seconds[at], height, short(rows[at].model), ha="right", fontsize=8)
    plane.set(ylabel=METRICS[name].title, ylim=(min(scores) - room, max(height, *scores) + 1.5 * room))
    decades = 10.0 ** np.arange(np.floor(np.log10(min(seconds)) - 1), np.ceil(np.log10(max(seconds)) + 0.3) + 1)
    for panel in (ladder, plane):
        panel.set(xscale="log", xlabel="Seconds for one fit", xlim=decades[[0, -1]])
        ticks = decades[:: -(-len(decades) // 5)]
        panel.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
        panel.minorticks_off()
    _key(figure, rows, line)
    return figure
