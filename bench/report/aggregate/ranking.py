"""Ranks a board's rows. Marks, intervals of differences and the headline all come from the comparison made here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bench.report.aggregate.scored import ScoredBoard, compare
from bench.report.metric_names import MAIN, METRICS
from bench.report.summary import RowSummary


def rank(scored: ScoredBoard, rows: Sequence[RowSummary]) -> list[RowSummary]:
    """The ranking from best to worst, and after it the other rows in the order given."""
    names = list(dict.fromkeys([scored.metadata.rank_by, *MAIN]))
    finished = {row.model: row for row in rows if row.scores}

    def standing(row: RowSummary, name: str = names[0]) -> float:
        mean = row.mean(name)
        return float("inf") if mean is None else round(mean if METRICS[name].lower_is_better else -mean, 12)

    ranking = [row for row in finished.values() if not row.row.ablation_of]
    ranking.sort(key=lambda row: (*(standing(row, name) for name in names), row.model))
    done = {row.model: row for row in ranking}
    if ranking and ranking[0].mean(names[0]) is not None:
        for row in _compared(scored, ranking, names, reference=None):
            done[row.model] = replace(row, rank=1 + sum(standing(other) < standing(row) for other in ranking))
    for full in ranking:
        if ablations := [row for row in finished.values() if row.row.ablation_of == full.model]:
            finished |= {row.model: row for row in _compared(scored, [full, *ablations], names, reference=0)[1:]}
    return [*done.values(), *(finished.get(row.model, row) for row in rows if row.model not in done)]


def _compared(
    scored: ScoredBoard, rows: Sequence[RowSummary], names: Sequence[str], reference: int | None
) -> list[RowSummary]:
    """Each row with its verdict against the first, and its differences from the reference or from all before it."""
    tables = {
        name: compare([scored.rows[row.model].estimates[name] for row in rows], scored.sample, reference)
        for name in names
    }

    def others(place: int) -> Mapping[int, RowSummary]:
        return dict(enumerate(rows[:place])) if reference is None else {reference: rows[reference]}

    return [
        replace(
            row,
            differences={
                other.model: {name: table[place][at] for name, table in tables.items()}
                for at, other in others(place).items()
            },
            tied=tables[names[0]][place][0].holds_zero,
        )
        for place, row in enumerate(rows)
    ]
