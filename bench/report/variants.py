"""Compares the rows that one model has for several encoders or instruction models."""

from bench.report.document import Block, Table
from bench.report.formatting import score, with_interval
from bench.report.metric_names import METRICS
from bench.report.summary import RowSummary, Summary


def variant_blocks(summary: Summary) -> list[Block]:
    families: dict[str, list[RowSummary]] = {}
    for row in summary.ranked:
        if row.row.variant:
            families.setdefault(row.row.family, []).append(row)
    names = list(dict.fromkeys([summary.metadata.rank_by, "auroc"]))

    def cells(row: RowSummary, best: RowSummary, name: str) -> list[str]:
        return [score(row.mean(name)), "" if row is best else with_interval(summary.difference(row, best, name), "+")]

    lines = [
        [family, row.row.variant, *(cell for name in names for cell in cells(row, rows[0], name))]
        for family, rows in families.items()
        for row in rows
        if len(rows) > 1
    ]
    if not lines:
        return []
    columns = [title for name in names for title in (METRICS[name].title, f"Change in {METRICS[name].name}")]
    return [
        "Paired differences from the same model's best row, with 95% intervals that allow for all rows of the board.",
        Table(["Model", "Language model", *columns], lines, words=2),
    ]
