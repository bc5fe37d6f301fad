from itertools import permutations

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from bench.models.camelot import Camelot
from tests.learn.neural.made import affine, numbers, sigmoid, softmax
from tests.models.reference import EXAMPLES, batch_for, randomised, step_vectors


def perceptron(layers, x):
    return affine(layers[2], np.maximum(affine(layers[0], x), 0))


def test_predictions_clusters_and_losses():
    model = randomised(Camelot, distribution_weight=0.3, separation_weight=0.02)
    network, batch, y = model.network, batch_for(model), EXAMPLES.y
    z, c = step_vectors(model, network.encoder)[EXAMPLES.last], numbers(network.centres.vectors)
    pi = np.array([softmax(perceptron(network.identifier, each)) for each in z])
    risk = pi @ sigmoid(perceptron(network.predictor, c))
    assert_allclose(sigmoid(model.predict(EXAMPLES)), risk, atol=1e-5)
    assert_array_equal(model.clusters(EXAMPLES).assignment, pi.argmax(1))

    l_pred = -np.log(np.where(y, risk, 1 - risk)).mean()
    l_dist = (pi.mean(0) * np.log(pi.mean(0))).sum()
    l_clus = -np.mean([((a - b) ** 2).sum() for a, b in permutations(c, 2)])
    nearest = np.linalg.norm(z[:, None] - c, axis=2).argmin(1)
    _, identify, train = model.phases(network)
    losses = [update.loss(batch).item() for update in (*identify.updates, *train.updates)]
    expected = [-np.log(pi[np.arange(len(z)), nearest]).mean(), l_pred, l_pred + 0.3 * l_dist, l_pred + 0.02 * l_clus]
    assert losses == pytest.approx(expected, rel=1e-5)


def test_each_update_trains_the_parts_that_the_paper_names():
    model = randomised(Camelot)
    part = {id(parameter): name.split(".")[0] for name, parameter in model.network.named_parameters()}
    trained = []
    for update in (update for phase in model.phases(model.network) for update in phase.updates):
        parameters = list(update.parameters)
        assert all(slope.isfinite().all() for slope in torch.autograd.grad(update.loss(batch_for(model)), parameters))
        trained.append({part[id(parameter)] for parameter in parameters})
    assert trained == [{"encoder", "predictor"}, {"identifier"}, {"predictor"}, {"encoder", "identifier"}, {"centres"}]


def test_the_mixture_of_certain_clusters_has_a_finite_logit():
    network = randomised(Camelot).network
    network.predictor[2].bias.data = torch.tensor([200.0, -200.0])
    assert_allclose(numbers(network.mixture(torch.zeros(1, 4).log_softmax(1))), [[200, -200]], atol=20)
