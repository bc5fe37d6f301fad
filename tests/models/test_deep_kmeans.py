from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from bench.models.deep_kmeans import DeepKMeans
from tests.learn.neural.made import affine, fitted, made, numbers


def test_the_centres_are_their_clusters_means_and_alone_decide_the_risk():
    examples = made(30)
    model = fitted(DeepKMeans, examples)
    clusters, centres = model.clusters(examples), numbers(model.network.centres.vectors)
    read = centres @ numbers(model.network.directions())
    assert_array_equal(clusters.assignment, np.linalg.norm(clusters.embedding[:, None] - read, axis=2).argmin(1))
    assert_allclose(read, [clusters.embedding[clusters.assignment == k].mean(0) for k in range(4)], atol=1e-4)
    assert_allclose(model.predict(examples), affine(model.network.risk, centres[clusters.assignment]), atol=1e-5)


def test_the_clusters_of_a_wide_embedding_follow_what_predicts_the_label():
    examples = made(60)
    examples = replace(examples, labels=examples.y[:, :1])
    model = fitted(DeepKMeans, examples, examples, latent=384)
    scores = model.collect(model.network.unclustered, examples)[:, 0].numpy()
    assert (np.diff(model.predict(examples)[np.argsort(scores), 0]) >= -1e-6).all()
