"""What a row's fits report beside their predictions: cost, scores by epoch and clusters."""

from collections.abc import Sequence

import numpy as np

from bench.core.predictions import FitResult, Predictions
from bench.core.results import GroundTruth
from bench.report.aggregate.groups import tally
from bench.report.aggregate.scored import sample_of, spread
from bench.report.details import ClusterProfile, ClusterSummary, CostSummary, Transition
from bench.utils.arrays import Ints


def all_fits(predictions: Predictions) -> list[FitResult]:
    return [fit for seed in predictions.fits for fit in seed]


def cost(predictions: Predictions) -> CostSummary:
    costs = [fit.report.cost for fit in all_fits(predictions)]
    fitting, predicting = sum(cost.fit_seconds for cost in costs), sum(cost.predict_seconds for cost in costs)

    def speed(examples: int, seconds: float) -> float | None:
        return examples / seconds if examples and seconds else None

    return CostSummary(
        encode_seconds=predictions.fits[0][0].report.encode_seconds,
        tune_seconds=predictions.tune_seconds,
        fit_seconds=fitting / len(costs),
        predict_seconds=predicting / len(costs),
        device=", ".join(sorted({cost.device for cost in costs})),
        peak_megabytes=max(cost.peak_bytes for cost in costs) / 1e6 or None,
        alone_seconds=predictions.timing.fit_seconds if predictions.timing else None,
        trained_per_second=speed(sum(cost.trained_examples for cost in costs), fitting),
        predicted_per_second=speed(sum(cost.predicted_examples for cost in costs), predicting),
    )


def epochs(fits: Sequence[FitResult]) -> dict[str, list[float]]:
    """Means over the fits. One that stopped early keeps its last value."""
    found = {}
    for name in ("f1", "micro_f1"):
        key = f"valid_{name}"
        curves = [curve for fit in fits if (curve := [epoch[key] for epoch in fit.report.curve if key in epoch])]
        if curves:
            longest = max(map(len, curves))
            found[name] = np.mean([curve + curve[-1:] * (longest - len(curve)) for curve in curves], 0).tolist()
    return found


def first_clusters(predictions: Predictions, truth: GroundTruth) -> tuple[Ints, Ints, Ints]:
    """The first fit's cluster of each example (-1 in other folds), and the examples before and after each move."""
    from bench.scoring.clusters import successions

    clusters, rows = predictions.fits[0][0].clusters, np.flatnonzero(truth.fold == 0)
    assert clusters is not None
    assignment = np.full(len(truth.fold), -1)
    assignment[rows] = clusters.assignment
    before, after = successions(truth.timeline[rows], truth.step[rows])
    return assignment, rows[before], rows[after]


def clusters(predictions: Predictions, truth: GroundTruth, profiled: bool) -> ClusterSummary | None:
    found = [fit.clusters for fit in all_fits(predictions) if fit.clusters is not None]
    if not found:
        return None
    from bench.scoring.clusters import cluster_scores

    each = [cluster_scores(own) for own in found]
    scores = {name: spread([fit[name] for fit in each]) for name in each[0]}
    if not profiled:
        return ClusterSummary(found[0].count, scores, [], [])
    (assignment, before, after), sample = first_clusters(predictions, truth), sample_of(truth)
    sizes = {int(cluster): tally(sample, assignment == cluster) for cluster in np.unique(found[0].assignment)}
    cells, moves = np.unique(np.column_stack([assignment[before], assignment[after]]), axis=0, return_counts=True)
    return ClusterSummary(
        found[0].count,
        scores,
        [ClusterProfile(cluster, size.examples, size.positives) for cluster, size in sizes.items()],
        [Transition(*cell) for cell in np.column_stack([cells, moves]).tolist()],
    )
