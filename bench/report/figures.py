"""A board's figures as SVG, drawn from its withheld summary. The same summary gives the same bytes."""

import io
import re
import warnings
from collections.abc import Callable

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from bench.report.curves import curves, short
from bench.report.names import Json
from bench.report.sentences import model_name

WIDTH = 8.0
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"]
"""Okabe and Ito's, which readers with any colour vision can tell apart."""
KINDS = {"first, or tied with it": COLOURS[0], "below the first": COLOURS[4], "control": "#777777"}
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


def draw(summary: Json) -> dict[str, str]:
    """The figures that this board has something to show in, by name."""
    makers: dict[str, Callable[[Json], Figure | None]] = {
        "ranking": _ranking,
        "curves": curves,
        "cost": _cost,
        "epochs": _epochs,
        "transitions": _transitions,
    }
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the reader's browser draws the text, in any script
        return {name: _svg(figure, summary) for name, make in makers.items() if (figure := make(summary))}


def _svg(figure: Figure, summary: Json) -> str:
    head = summary["head"]
    source = f"{short(head['task'])} on {short(head['dataset'])}{' (synthetic data)' if head['synthetic'] else ''}"
    figure.suptitle(source, x=0.01, ha="left", fontsize=9, color="#555555")
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    svg = text.getvalue()
    return re.sub(r"<[^>]+>\s*", _tighten, svg[svg.index("<svg") :]) + "\n"


def _tighten(tag: re.Match[str]) -> str:
    """A tag without its line breaks, the ids that nothing uses, or digits finer than a tenth of a point."""
    text = re.sub(r'<g id="[^"]*"', "<g", " ".join(tag[0].split()))
    return re.sub(r"(\d\.\d)\d+", r"\1", re.sub(r' transform="rotate\(-?0 [^"]*"', "", text))


def _ranked(summary: Json) -> list[Json]:
    return [row for row in summary["rows"] if row["rank"]]


def _kind(row: Json) -> str:
    tied, below, control = KINDS
    return control if row["control"] else tied if row["tied"] else below


def _key(figure: Figure, rows: list[Json], *more: Line2D) -> None:
    kinds = [kind for kind in KINDS if kind in map(_kind, rows)]
    dots = [Line2D([], [], color=KINDS[kind], marker="o", linestyle="", label=kind) for kind in kinds]
    figure.legend(handles=[*dots, *more], loc="outside lower center", ncols=4)


def _ladder(rows: list[Json], panels: int) -> tuple[Figure, list[Axes]]:
    """Panels with a line for each model, best at the top."""
    figure = Figure((WIDTH, 1.3 + 0.22 * len(rows)))
    axes = list(figure.subplots(1, panels, squeeze=False)[0])
    for panel in axes:
        panel.set(yticks=[], ylim=(len(rows) - 0.4, -0.6))
        panel.grid(axis="x", color="#e5e5e5")
        panel.set_axisbelow(True)
    axes[0].set_yticks(range(len(rows)), [short(model_name(row)) for row in rows])
    return figure, axes


def _ranking(summary: Json) -> Figure | None:
    if not (rows := _ranked(summary)):
        return None
    figure, axes = _ladder(rows, 2)
    best = []
    for panel, name in zip(axes, ("mcc", "auroc"), strict=True):
        for kind, colour in KINDS.items():
            places = [place for place, row in enumerate(rows) if _kind(row) == kind]
            low, mean, high = ([rows[at]["scores"][name][part] for at in places] for part in ("low", "mean", "high"))
            bars = np.column_stack([low, high, np.full(len(places), np.nan)]).ravel()
            panel.plot(bars, np.repeat(places, 3), color=colour)
            panel.plot(mean, places, "o", color=colour, markersize=5)
        if summary["best_possible"]:
            limit = summary["best_possible"]["scores"][name]["mean"]
            best = [panel.axvline(limit, color=COLOURS[2], linestyle="--", label="best possible")]
        panel.set_xlabel(name.upper())
    _key(figure, rows, *best)
    return figure


def _cost(summary: Json) -> Figure | None:
    """Points carry their rank: names would cover each other."""
    rows = [row for row in _ranked(summary) if row["cost"]["fit_seconds"]]
    if len(rows) < 2:
        return None
    figure = Figure((WIDTH, max(3.6, 1.2 + 0.16 * len(rows))))
    panel, names = figure.subplots(1, 2, width_ratios=(3, 1))
    for place, row in reversed(list(enumerate(rows))):
        point = row["cost"]["fit_seconds"], row["scores"]["mcc"]["mean"]
        panel.plot(*point, "o", color=KINDS[_kind(row)], markersize=12, markeredgecolor="white")
        panel.text(*point, str(place + 1), color="white", fontsize=7, weight="bold", ha="center", va="center_baseline")
    listing = "\n".join(f"{place:>2}  {short(row['model'])}" for place, row in enumerate(rows, 1))
    names.text(0, 1, listing, va="top", fontsize=8, linespacing=1.3)
    names.set_axis_off()
    panel.set(xscale="log", xlabel="Seconds for one fit (log scale)", ylabel="MCC")
    seconds = [row["cost"]["fit_seconds"] for row in rows]
    panel.set_xlim(10 ** np.floor(np.log10(min(seconds)) - 0.1), 10 ** np.ceil(np.log10(max(seconds)) + 0.1))
    panel.xaxis.set(major_formatter=FuncFormatter(lambda value, _: f"{value:,g}"), minor_locator=NullLocator())
    _key(figure, rows)
    return figure


def _epochs(summary: Json) -> Figure | None:
    """Each clustering model, and those of its ablations that change K."""
    clustering = {row["model"]: row for row in summary["rows"] if row["clusters"] and row["epochs"]}
    counts = {model: row["clusters"]["count"] for model, row in clustering.items()}
    rows = [row for model, row in clustering.items() if counts.get(row["ablation_of"]) != counts[model]]
    if not rows:
        return None
    figure = Figure((WIDTH, 3.4))
    panel = figure.subplots()
    lines = [
        panel.plot(range(1, len(row["epochs"]) + 1), row["epochs"], marker="." if len(row["epochs"]) < 30 else "")[0]
        for row in rows
    ]
    panel.set(xlabel="Epoch", ylabel="Validation F1")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(
        lines, [f"K = {counts[row['model']]}: {short(row['model'])}" for row in rows], loc="outside right center"
    )
    return figure


def _transitions(summary: Json) -> Figure | None:
    rows = [row for row in summary["rows"] if row["clusters"] and row["clusters"]["transitions"]][:3]
    if not rows:
        return None
    figure = Figure((WIDTH, 3.6))
    for panel, row in zip(figure.subplots(1, len(rows), squeeze=False)[0], rows, strict=True):
        cells = row["clusters"]["transitions"]
        clusters = sorted({cell[end] for cell in cells for end in ("from", "to")})
        moves = np.full((len(clusters), len(clusters)), np.nan)
        for cell in cells:
            moves[clusters.index(cell["from"]), clusters.index(cell["to"])] = cell["moves"]
        image = panel.imshow(moves, cmap="viridis_r", interpolation="none", vmin=0)
        ticks = range(0, len(clusters), -(-len(clusters) // 11))
        panel.set_xticks(ticks, [str(clusters[at]) for at in ticks], fontsize=8)
        panel.set_yticks(ticks, [str(clusters[at]) for at in ticks], fontsize=8)
        panel.set(title=short(row["model"]), xlabel="To cluster", ylabel="From cluster")
        figure.colorbar(image, ax=panel, shrink=0.6, ticks=MaxNLocator(4, integer=True))
    blank = "none" if summary["head"]["synthetic"] else "none, or withheld"
    figure.supxlabel(f"Colour: the number of moves. White: {blank}.", fontsize=9)
    return figure
