"""The tables of the ranking and of ablations, for the console and the page alike."""

from collections.abc import Sequence

from bench.report import text
from bench.report.document import Table
from bench.report.formatting import amount, mean_of, score, with_interval
from bench.report.metric_names import MAIN, METRICS, titles
from bench.report.summary import RowSummary, Summary


def ranking_table(
    summary: Summary, rows: Sequence[RowSummary], intervals: Sequence[str], means: Sequence[str]
) -> Table:
    """The ranked score and its difference from the leader, then these scores with intervals, and these without."""
    first, best = summary.metadata.rank_by, summary.row(summary.best)
    extra = [name for name in ("net_benefit", "top1_accuracy") if best and name in best.scores]
    intervals = [name for name in dict.fromkeys([*intervals, *extra]) if name != first]
    means = [name for name in means if name not in (first, *intervals)]
    columns = [METRICS[first].title + text.scope(summary), "From the leader", *titles([*intervals, *means]), "Fit (s)"]
    columns += ["Reads"] * (several_inputs := any(row.row.reads_structured for row in rows))

    def cells(row: RowSummary) -> list[str]:
        if not row.scores:
            return [text.absence(row), *[""] * (len(columns) - 1)]
        difference = None if summary.reference(row) is row else summary.difference(row)
        return [
            with_interval(row.scores[first]),
            with_interval(difference, "+") if difference else "",
            *(with_interval(row.scores.get(name)) for name in intervals),
            *(mean_of(row.scores.get(name)) for name in means),
            amount(row.cost.fit_seconds if row.cost and row.row.trained_here else None),
            *[row.row.reads or ""] * several_inputs,
        ]

    lines = [[f"{row.rank or ''} {text.mark(summary, row)}".strip(), text.model_name(row), *cells(row)] for row in rows]
    return Table(["Rank", "Model", *columns], lines, words=2).without_empty_columns()


def other_scores_table(summary: Summary, names: Sequence[str]) -> Table:
    rows = [[text.model_name(row), *(mean_of(row.scores.get(name)) for name in names)] for row in summary.ranked]
    return Table(["Model", *titles(names)], rows)


def ablation_table(summary: Summary, rows: Sequence[RowSummary]) -> Table:
    first = summary.metadata.rank_by
    names = list(dict.fromkeys([first, MAIN[1]]))

    def cells(row: RowSummary) -> list[str]:
        own = score(row.mean(first)) if row.scores else text.absence(row)
        if not (difference := summary.difference(row)):
            return [own, *[""] * (len(names) + 1)]
        better = ((difference.mean or 0) > 0) != METRICS[first].lower_is_better
        verdict = "" if row.tied is None else "tie" if row.tied else "better" if better else "worse"
        return [own, *(with_interval(summary.difference(row, name=name), "+") for name in names), verdict]

    changes = [f"Change in {METRICS[name].name}" for name in names]
    return Table(
        ["Full model", "Ablation", METRICS[first].title + text.scope(summary), *changes, "Verdict"],
        [
            [row.row.ablation_of or "", row.model, *cells(row)]
            for row in sorted(rows, key=lambda row: (row.row.ablation_of, row.model))
        ],
        words=2,
    )
