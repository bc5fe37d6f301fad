"""The learning curve in words and tables: whether more patients would give a better model."""

from bench.report import text
from bench.report.document import Block, Table
from bench.report.formatting import with_interval
from bench.report.metric_names import METRICS
from bench.report.summary import RowSummary, Summary

GUIDE = (
    "Each model was trained again, with its tuned settings, on nested shares of the training and validation patients, "
    "and scored on the whole test set. The 95% intervals take those shares as given."
)


def share_name(share: float) -> str:
    return "All" if share == 1 else f"{100 * share:g}%"


def rows_with_curves(summary: Summary) -> list[RowSummary]:
    return [row for row in summary.ranked if row.learning_curve]


def learning_table(summary: Summary, name: str) -> Table:
    """The last column is the paired gain of the last step."""
    rows = rows_with_curves(summary)
    shares = sorted({point.share for row in rows for point in row.learning_curve})
    if not shares:
        return Table([], [])

    def cells(row: RowSummary) -> list[str]:
        points = {point.share: point for point in row.learning_curve}
        scores = [with_interval(points[share].scores[name]) if share in points else "failed" for share in shares]
        before = points.get(shares[-2])
        return [*scores, with_interval(-before.differences[name], "+") if before else ""]

    columns = [
        METRICS[name].title + text.scope(summary),
        *map(share_name, shares),
        f"All less {share_name(shares[-2])}",
    ]
    return Table(columns, [[row.model, *cells(row)] for row in rows])


def learning_line(summary: Summary) -> str:
    """Whether the best model that has a curve was still improving."""
    if not (rows := rows_with_curves(summary)):
        return ""
    before = rows[0].learning_curve[-2]
    gain = -before.differences["auroc"]
    if gain.mean is None:
        return ""
    verdict = {None: "too few cases for a verdict", True: "no gain is shown"}.get(gain.holds_zero)
    verdict = verdict or ("it was still improving" if gain.mean > 0 else "it became worse")
    return (
        f"From {share_name(before.share)} of the patients to all of them, the AUROC of {rows[0].model} changes by "
        f"{with_interval(gain, '+')}{text.scope(summary)}: {verdict}."
    )


def learning_blocks(summary: Summary) -> list[Block]:
    if not (rows := rows_with_curves(summary)):
        return []
    tables = (learning_table(summary, name) for name in rows[0].learning_curve[0].scores)
    return [learning_line(summary), GUIDE, *tables]
