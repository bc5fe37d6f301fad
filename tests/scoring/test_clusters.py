import numpy as np
import pytest
from sklearn import metrics

from bench.core.model import Clusters
from bench.scoring.clusters import cluster_scores, successions

POINTS = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)


def test_separation_equals_scikit_learns():
    assignment = np.where(POINTS[:, 0] > 0, 5, POINTS[:, 1] > 0)
    assert cluster_scores(Clusters(assignment, POINTS, 8)) == pytest.approx(
        {
            "in_use": 3,
            "silhouette": metrics.silhouette_score(POINTS, assignment),
            "davies_bouldin": metrics.davies_bouldin_score(POINTS, assignment),
            "variance_ratio": metrics.calinski_harabasz_score(POINTS, assignment),
        },
        rel=1e-5,
    )


@pytest.mark.parametrize("assignment", [np.zeros(40, int), np.arange(40)])
def test_one_cluster_or_one_for_each_point_is_undefined(assignment):
    scores = cluster_scores(Clusters(assignment, POINTS, 40))
    assert scores.pop("in_use") == len(set(assignment))
    assert np.isnan(list(scores.values())).all()


def test_moves_stay_within_a_timeline_and_need_a_new_step():
    before, after = successions(timeline=np.array([1, 0, 0, 1, 0, 2]), step=np.array([9, 2, 0, 7, 2, 11]))
    assert (before.tolist(), after.tolist()) == ([2, 3], [1, 0])
