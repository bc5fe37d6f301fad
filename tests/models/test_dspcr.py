"""Equations 1 to 17, one patient and one visit at a time, in NumPy."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn

from bench.models.dspcr import Dspcr, Network, cluster_loss
from tests.learn.neural.made import (
    SHAPE,
    WIDTH,
    affine,
    batch_of,
    fitted,
    made,
    numbers,
    recur,
    sigmoid,
    softmax,
    steps_of,
)

SIZE, ALPHA = 5, 3.0
SETTINGS = Dspcr.defaults("quick") | {"latent": SIZE, "attention": 3, "alpha": ALPHA, "dropout": 0.0}
EXAMPLES = made(4)


def network_with(**changes):
    torch.manual_seed(0)
    network = Network(SHAPE, SETTINGS | changes)
    for parameter in network.parameters():
        nn.init.normal_(parameter, std=0.5)
    return network.eval()


def visit_vector(network, step):
    e = EXAMPLES.steps.encoded.vectors(np.array([step])).astype(float)
    f1, f2 = np.split(affine(network.pooling.f1_f2, e), 2, 1)
    g = softmax((f1 @ f2.T / np.sqrt(WIDTH)).max(1))  # 1, 2
    pooled = sum(g_i * affine(network.pooling.f3, e_i) for g_i, e_i in zip(g, e, strict=True))  # 3
    return pooled / np.sqrt(1 + 1e-5) * numbers(network.norm.weight) + numbers(network.norm.bias)


def visits(network, row, noise):
    """Each visit's state z, and the KL divergence of its posterior from its prior."""
    q, p, means, states, divergences = network.posterior, network.prior, [], [], []
    for step in steps_of(EXAMPLES, row):
        past = (recur(q.onward, means) + recur(q.backward, means[::-1])) / 2
        both = np.concatenate([visit_vector(network, step), past])
        v = affine(q.f4, sigmoid(affine(q.g, both)) * both)  # 4
        mu, sigma = affine(q.f5, v), np.exp(affine(q.f6, v) / 2)
        prior_mu, prior_sigma = 0, 1
        if states:
            h = recur(p.gru, means[-1:])
            prior_mu, prior_sigma = affine(p.f7, h), np.exp(affine(p.f8, h) / 2)  # 6, 7, 8
        means.append(mu)
        states.append(mu + noise * sigma)  # 5
        divergences.append(
            (np.log(prior_sigma / sigma) + (sigma**2 + (mu - prior_mu) ** 2) / (2 * prior_sigma**2) - 0.5).sum()
        )
    return states, divergences


def assignment(network, z):
    kernel = np.array(
        [(1 + ((z - c) ** 2).sum() / ALPHA) ** (-(ALPHA + 1) / 2) for c in numbers(network.centres.vectors)]
    )
    return kernel / kernel.sum()  # 9


def logits(network, s):
    return affine(network.f9, numbers(network.centres.vectors).T @ s)  # 11, 15


@pytest.mark.parametrize("literal", [False, True])
def test_predictions_come_from_the_posterior_mean(literal):
    network = network_with(equation_10=literal)
    o = [assignment(network, visits(network, row, noise=0)[0][-1]) for row in range(len(EXAMPLES))]
    expected = [logits(network, softmax(each) if literal else each) for each in o]  # 10
    assert_allclose(numbers(network(batch_of(EXAMPLES))), expected, atol=1e-5)


def test_the_loss_is_the_elbo_plus_the_cluster_loss(monkeypatch):
    monkeypatch.setattr(torch, "randn_like", lambda mean: torch.full_like(mean, 0.7))
    network = network_with(kl_weight=0.3, cluster_weight=2.0).train()
    network.norm.eval()
    patients = [visits(network, row, noise=0.7) for row in range(len(EXAMPLES))]
    assignments = [np.array([assignment(network, z) for z in states]) for states, _ in patients]
    f = np.concatenate(assignments).sum(0)
    losses = []
    for o, (_, divergences), y in zip(assignments, patients, EXAMPLES.y, strict=True):
        w = o**2 / f / (o**2 / f).sum(1, keepdims=True)  # 12
        cluster = (w * np.log(w / o)).sum(1).mean()  # 13, 14
        risk = sigmoid(logits(network, o[-1]))
        likelihood = (y * np.log(risk) + (1 - y) * np.log(1 - risk)).mean()  # 16
        losses.append(-likelihood + 0.3 * np.mean(divergences) + 2.0 * cluster)  # 17
    assert network.loss(batch_of(EXAMPLES), clustered=True).item() == pytest.approx(np.mean(losses), rel=1e-5)


def test_the_target_of_the_cluster_loss_has_no_gradient():
    """Then the gradient with respect to log o is minus the target, which adds up to 1."""
    batch = batch_of(EXAMPLES)
    log_o = torch.randn(*batch.index.shape, 4).log_softmax(-1).requires_grad_()
    (gradient,) = torch.autograd.grad(cluster_loss(log_o, batch), log_o)
    torch.testing.assert_close(-gradient.sum(-1), batch.mask / batch.lengths[:, None] / len(EXAMPLES))
    assert (gradient <= 0).all()


def test_the_ablations_without_a_transition_read_the_last_visit():
    b, c = (network_with(**Dspcr.card.ablations[name]) for name in ("dspcr-b", "dspcr-c"))
    batch = batch_of(EXAMPLES)
    assert_allclose(numbers(b(batch)), [affine(b.f9, visit_vector(b, step)) for step in EXAMPLES.last], atol=1e-5)
    expected = [logits(c, assignment(c, visit_vector(c, step))) for step in EXAMPLES.last]
    assert_allclose(numbers(c(batch)), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "count"),
    [("dspcr-b", None), ("dspcr-c", 4), ("dspcr-half-k", 2), ("dspcr-double-k", 8), ("dspcr-equation-10", 4)],
)
def test_each_ablation_trains_and_keeps_its_clusters_in_use(name, count):
    examples = made(30)
    model = fitted(Dspcr, examples, **Dspcr.card.ablations[name])
    clusters = model.clusters(examples.unlabelled())
    assert len(model.curve) == 2
    assert (clusters and clusters.count) == count
    if clusters:
        assert len(set(clusters.assignment)) > count // 2
        assert_array_equal(clusters.assignment, model.network.assignments(torch.tensor(clusters.embedding)).argmax(1))


def test_no_label_reaches_an_earlier_visit():
    network, batch = network_with(), batch_of(EXAMPLES)
    other = replace(batch, labels=1 - batch.labels)
    change = network.loss(batch, clustered=True) - network.loss(other, clustered=True)
    expected = batch.cross_entropy(network(batch)) - other.cross_entropy(network(batch))
    assert change.item() == pytest.approx(expected.item(), abs=1e-5)
