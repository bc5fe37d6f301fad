from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from bench.models.concare import BertCamlConcare, CamlConcare
from tests.learn.neural.made import affine, numbers, recur, sigmoid, softmax, steps_of
from tests.models.reference import EXAMPLES, batch_for, label_vectors, randomised


def logit(network, row, label):
    steps, attention = steps_of(EXAMPLES, row), network.attention
    v = [label_vectors(network.steps, step)[label] for step in steps]
    h = np.array([recur(network.gru, v[: t + 1]) for t in range(len(v))])
    match = affine(attention.w_k, h) @ affine(attention.w_q, h[-1])
    days = (EXAMPLES.steps.hours[steps[-1]] - EXAMPLES.steps.hours[steps]) / 24
    beta = np.exp(numbers(attention.log_beta)[label])
    alpha = softmax(np.tanh(match / (beta * np.log(np.e + (1 - sigmoid(match)) * days))))
    return affine(network.risk.beta, alpha @ h)[label]


@pytest.mark.parametrize("kind", [CamlConcare, BertCamlConcare])
def test_time_aware_attention_over_each_labels_states(kind):
    model = randomised(kind)
    expected = [[logit(model.network, row, label) for label in range(2)] for row in range(len(EXAMPLES))]
    assert_allclose(model.predict(EXAMPLES), expected, atol=1e-5)


def test_of_equal_states_that_match_the_query_the_older_weighs_less():
    model = randomised(CamlConcare)
    attention, batch = model.network.attention, batch_for(model)
    attention.w_k = attention.w_q
    h = torch.full((*batch.index.shape, 2, model.settings["hidden"]), 0.1)
    alpha, longest = attention(h, batch), batch.lengths.argmax()
    assert (alpha[longest].diff(dim=0) > 0).all()
    assert (attention(h, replace(batch, hours=10 * batch.hours))[longest, 0] < alpha[longest, 0]).all()
