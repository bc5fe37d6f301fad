"""Takes out of a summary its small groups and cells, and the figures that would give them away."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from bench.report.aggregate import groups
from bench.report.aggregate.fits import first_clusters
from bench.report.aggregate.scored import ScoredBoard, sample_of
from bench.report.details import ClusterSummary, Division, Group, SplitSummary
from bench.report.metric_names import OF_ALERTS
from bench.report.privacy.guard import Guard, few
from bench.report.privacy.thresholds import withhold_thresholds
from bench.report.summary import RowSummary, Summary

Shown = set[tuple[str, str]]
"""Groups, by their column and their name."""
Hidden = Mapping[str, set[str]]
"""For each row, the scores that are withheld."""


def withhold(summary: Summary, scored: ScoredBoard) -> Summary:
    """The public part of a summary. Labels that are too small as a whole must have been taken out already."""
    sample, truth, rank_by = scored.sample, scored.board.truth, summary.metadata.rank_by
    # Two of these scores would give a confusion matrix away. One is needed, to rank by.
    rates = set(OF_ALERTS) - {rank_by if rank_by in OF_ALERTS else "mcc"}
    hidden = {model: rates if _has_small_cell(scored, model) else set() for model in scored.rows}
    of_best = hidden.get(summary.best or "", set())

    masks = [groups.subgroup_masks(truth, summary.metadata.split_by), groups.subset_masks(truth)]
    shown = with_rates = _releasable(Guard.of(sample), masks)
    if summary.best:
        cells = Guard.of(sample, scored.rows[summary.best].outputs.alerts)
        with_rates = [set() for _ in masks] if of_best else _releasable(cells, masks)
    subgroups, subsets = (
        [_division(division, own, own_rates, hidden, summary.best or "") for division in divisions]
        for divisions, own, own_rates in zip((summary.subgroups, summary.subsets), shown, with_rates, strict=True)
    )
    labels = [
        replace(
            label,
            cases=None,
            unknown=None if few(len(np.unique(sample.person[sample.weights[:, at] == 0]))) else label.unknown,
            best=_without(label.best, of_best),
            people_needed=_without(label.people_needed, OF_ALERTS if of_best else ()),
        )
        for at, label in enumerate(summary.labels)
    ]
    return replace(
        summary,
        rows=[_row(row, scored, hidden) if row.scores else row for row in summary.rows],
        labels=labels,
        subgroups=subgroups,
        subsets=subsets,
        curves=[withhold_thresholds(curves, scored) for curves in summary.curves],
        table_one=_table_one(summary.table_one, scored, shown[0]),
    )


def _without[T](values: Mapping[str, T], names: Collection[str]) -> dict[str, T]:
    return {name: value for name, value in values.items() if name not in names}


def _has_small_cell(scored: ScoredBoard, model: str) -> bool:
    outputs = scored.rows[model].outputs
    views = [(scored.sample, outputs), *([scored.top_class(outputs)] if scored.metadata.classes else [])]
    return any(Guard.of(sample, own.alerts).small() for sample, own in views)


def _row(row: RowSummary, scored: ScoredBoard, hidden: Hidden) -> RowSummary:
    own = hidden[row.model]
    return replace(
        row,
        scores=_without(row.scores, own),
        each_label=_without(row.each_label, own),
        alerts=None if own else row.alerts,
        differences={other: _without(scores, own | hidden[other]) for other, scores in row.differences.items()},
        clusters=row.clusters and _clusters(row.clusters, scored, row.model),
    )


def _releasable(guard: Guard, kinds: Sequence[groups.Masks]) -> list[Shown]:
    """For each kind of division, the groups that may be shown. All are judged together."""
    verdicts = iter(guard.releasable([list(masks.values()) for kind in kinds for masks in kind.values()]))
    return [
        {(column, name) for column, masks in kind.items() for name in compress(masks, next(verdicts))} for kind in kinds
    ]


def _division(division: Division, shown: Shown, with_rates: Shown, hidden: Hidden, best: str) -> Division:
    def public(group: Group) -> Group:
        rates = set() if (division.name, group.name) in with_rates else set(OF_ALERTS) - {"mcc"}
        models = {model: _without(scores, hidden[model]) for model, scores in group.models.items()}
        return replace(group, models=models, best=_without(group.best, rates | hidden[best]))

    return Division(division.name, [public(own) for own in division.groups if (division.name, own.name) in shown])


def _table_one(splits: Sequence[SplitSummary], scored: ScoredBoard, of_scored_split: Shown) -> list[SplitSummary]:
    """The scored split shows the groups that the subgroups' scores show. Each other split is judged by itself."""
    truths, found = groups.splits(scored.board), []
    for split in splits:
        guard, shown = Guard.of(sample_of(truths[split.split])), of_scored_split
        if guard.small():
            continue
        if split.split != scored.metadata.split:
            (shown,) = _releasable(guard, [groups.subgroup_masks(truths[split.split])])
        kept = {
            column: {name: tally for name, tally in tallies.items() if (column, name) in shown}
            for column, tallies in split.groups.items()
        }
        found.append(replace(split, groups=kept))
    return found


def _clusters(clusters: ClusterSummary, scored: ScoredBoard, model: str) -> ClusterSummary:
    """Moves are counted without their labels. Those from and to each cluster are totals that a reader may know."""
    if not clusters.profiles:
        return clusters
    assignment, before, after = first_clusters(scored.board.predictions[model], scored.board.truth)
    (verdicts,) = Guard.of(scored.sample).releasable([[assignment == own.cluster for own in clusters.profiles]])
    profiles = list(compress(clusters.profiles, verdicts))
    shown = {profile.cluster for profile in profiles}
    moves = [move for move in clusters.transitions if {move.source, move.target} <= shown]
    source, target = assignment[before], assignment[after]
    totals = [[ends == cluster for cluster in np.unique(ends)] for ends in (source, target)]
    cells = [(source == move.source) & (target == move.target) for move in moves]
    movers = Guard(scored.sample.person[before], np.ones((1, len(before), 1), bool))
    return replace(
        clusters, profiles=profiles, transitions=list(compress(moves, movers.releasable([*totals, cells])[-1]))
    )
