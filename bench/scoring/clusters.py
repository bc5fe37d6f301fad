"""How well clusters are separated, and how timelines move between them."""

import numpy as np
from sklearn.metrics import calinski_harabasz_score, davies_bouldin_score, silhouette_score

from bench.core.model import Clusters
from bench.utils.arrays import Ints

SILHOUETTE_SAMPLE = 5000
"""The silhouette takes quadratic time, so it is scored on a fixed sample of at most this many examples."""


def cluster_scores(clusters: Clusters) -> dict[str, float]:
    """Separation is undefined (NaN) for one cluster, and where every point is a cluster of its own."""
    points, assignment = clusters.embedding.astype(float), clusters.assignment
    everything = np.arange(len(points))
    sample = np.sort(np.random.default_rng(0).permutation(everything)[:SILHOUETTE_SAMPLE])
    scores = {"in_use": float(len(np.unique(assignment)))}
    for name, score, rows in (
        ("silhouette", silhouette_score, sample),
        ("davies_bouldin", davies_bouldin_score, everything),
        ("variance_ratio", calinski_harabasz_score, everything),
    ):
        defined = 1 < len(np.unique(assignment[rows])) < len(rows)
        scores[name] = float(score(points[rows], assignment[rows])) if defined else np.nan
    return scores


def successions(timeline: Ints, step: Ints) -> tuple[Ints, Ints]:
    """The positions of each example that has a successor at a later step of its timeline, and of that successor."""
    order = np.lexsort((step, timeline))
    before, after = order[:-1], order[1:]
    moves = (timeline[before] == timeline[after]) & (step[before] < step[after])
    return before[moves], after[moves]
