import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from bench.models.deep_kmeans import DeepKMeans
from tests.learn.neural.made import affine, fitted, made, numbers


def test_the_centres_are_their_clusters_means_and_alone_decide_the_risk():
    examples = made(30)
    model = fitted(DeepKMeans, examples)
    clusters, centres = model.clusters(examples), numbers(model.network.centres.vectors)
    assert_array_equal(clusters.assignment, np.linalg.norm(clusters.embedding[:, None] - centres, axis=2).argmin(1))
    assert_allclose(centres, [clusters.embedding[clusters.assignment == k].mean(0) for k in range(4)], atol=1e-4)
    assert_allclose(model.predict(examples), affine(model.network.risk, centres[clusters.assignment]), atol=1e-5)
