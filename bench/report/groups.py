"""The parts of a summary that describe groups of examples: subgroups, sensitivity subsets, clusters and risk bins."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bench.core.examples import Ints
from bench.core.model import Clusters
from bench.core.predictions import FitResult
from bench.core.results import GroundTruth, Row
from bench.report.disclosure import Guard
from bench.report.estimates import Scored, spread
from bench.report.names import MAIN, Json
from bench.scoring.bootstrap import Predictions, Scorer, group_scores
from bench.scoring.metrics import Mask

MAX_GROUPS = 20
"""Of a column with more values, such as age in years, the most common."""
RISK_BINS = 30
GROUP_SCORES = (*MAIN, "sensitivity", "specificity")


def describe_groups(
    answers: GroundTruth, guard: Guard, predictions: Mapping[str, Sequence[Predictions]], leader: str | None
) -> Json:
    """Every model's scores in each subgroup and sensitivity subset, and the leader's with intervals."""
    divisions = [("subgroups", name, _values(column)) for name, column in answers.subgroups.items()]
    divisions += [("sensitivity", name, {name: kept}) for name, kept in answers.sensitivity.items()]
    found: Json = {"subgroups": [], "sensitivity": []}
    if not divisions or leader is None:
        return found
    masks = np.column_stack([mask for _, _, groups in divisions for mask in groups.values()])
    scores = {model: [group_scores(p, answers.labels, masks) for p in fits] for model, fits in predictions.items()}
    columns = iter(range(masks.shape[1]))
    verdicts = guard.releasable([list(groups.values()) for _, _, groups in divisions])
    for (kind, title, groups), shown in zip(divisions, verdicts, strict=True):
        entries = []
        for (name, mask), public, column in zip(groups.items(), shown, columns, strict=False):
            means = {
                model: {score: np.mean([fit[score][column] for fit in fits]) for score in MAIN}
                for model, fits in scores.items()
            }
            own = _with_intervals(answers, mask, predictions[leader]) if mask.any() else None
            entries.append({"name": name, **_size(guard, mask), "private": not public, "models": means, "leader": own})
        found[kind].append({"name": title, "groups": entries})
    return found


def _values(column: NDArray[np.str_]) -> dict[str, Mask]:
    values, counts = np.unique(column, return_counts=True)
    return {str(value): column == value for value in np.sort(values[np.argsort(-counts, kind="stable")[:MAX_GROUPS]])}


def _size(guard: Guard, rows: Mask | Ints) -> Json:
    """No count of patients: one patient can be in two groups, and the difference of such counts can be small."""
    labels = guard.labels[rows]
    return {"examples": len(labels), "positives": labels.sum(0)}


def _with_intervals(answers: GroundTruth, rows: Mask, fits: Sequence[Predictions]) -> Json:
    scored = Scored.of(Scorer(answers.labels[rows], answers.person[rows]), [fit.take(rows) for fit in fits])
    return {name: scored.describe(name) for name in GROUP_SCORES}


def describe_clusters(row: Row, fits: Sequence[FitResult], answers: GroundTruth, guard: Guard) -> Json | None:
    """Separation over all seeds. Clusters have no identity across seeds, so profiles and moves are the first's."""
    found = [fit.clusters for fit in fits if fit.clusters is not None]
    if not found:
        return None
    from bench.scoring.clusters import cluster_scores, successions

    scores = [cluster_scores(clusters) for clusters in found]
    described: Json = {
        "count": found[0].count,
        "scores": {name: spread([seed[name] for seed in scores]) for name in scores[0]},
        "profiles": [],
        "transitions": [],
    }
    if row.ablation_of is None:
        members = {cluster: found[0].assignment == cluster for cluster in np.unique(found[0].assignment)}
        (shown,) = guard.releasable([list(members.values())])
        public = [cluster for cluster, show in zip(members, shown, strict=True) if show]
        described["profiles"] = [
            {"cluster": c, **_size(guard, m), "private": c not in public} for c, m in members.items()
        ]
        described["transitions"] = _transitions(found[0], *successions(answers.timeline, answers.step), guard, public)
    return described


def _transitions(clusters: Clusters, before: Ints, after: Ints, guard: Guard, public: Sequence[int]) -> list[Json]:
    """Moves are counted without their labels. Those from and to each cluster are totals that a reader may know."""
    source, target = clusters.assignment[before], clusters.assignment[after]
    cells = {(a, b): (source == a) & (target == b) for a, b in np.unique(np.column_stack([source, target]), axis=0)}
    movers = replace(guard, patient=guard.patient[before], labels=np.zeros((len(before), 1), np.int8))
    candidates = {cell: mask for cell, mask in cells.items() if cell[0] in public and cell[1] in public}
    totals = [[ends == cluster for cluster in np.unique(ends)] for ends in (source, target)]
    shown = dict(zip(candidates, movers.releasable([*totals, list(candidates.values())])[-1], strict=True))
    return [
        {"from": a, "to": b, "moves": mask.sum(), "private": not shown.get((a, b))} for (a, b), mask in cells.items()
    ]


def risk_bins(predictions: Predictions, label: int, guard: Guard) -> list[Json]:
    """The examples in bins of falling risk, from which every curve is drawn.

    Equal ranks share a bin. Bins also part at the threshold: otherwise the published sensitivity and specificity,
    less the nearest edge, would describe a few patients.
    """
    ranks, alerts = -predictions.ranks[:, label], predictions.decisions[:, label]
    own = replace(guard, labels=guard.labels[:, [label]])
    level = np.searchsorted(np.sort(ranks), ranks) * RISK_BINS // len(ranks)
    sides = [
        own.merge([np.flatnonzero(side & (level == at)) for at in np.unique(level[side])]) for side in (alerts, ~alerts)
    ]
    return [
        {
            "examples": len(rows),
            "positives": own.labels[rows].sum(),
            "risk": predictions.probabilities[rows, label].mean(),
        }
        for rows in own.merge([*sides[0], *sides[1]])
    ]
