import numpy as np
import pytest
from numpy.testing import assert_allclose

from bench.models.retain import BertRetain, Retain
from tests.learn.neural.made import affine, numbers, recur, softmax, steps_of
from tests.models.reference import EXAMPLES, randomised, step_vectors, word_ids


def attention(network, v):
    """alpha [T] and beta [T, m] of one patient. Visit j's states have read the visits from the last back to j."""
    g, h = (np.array([recur(rnn, v[j:][::-1]) for j in range(len(v))]) for rnn in (network.rnn_alpha, network.rnn_beta))
    return softmax(affine(network.alpha.w, g)[:, 0]), np.tanh(affine(network.beta.w, h))


@pytest.mark.parametrize("kind", [Retain, BertRetain])
def test_two_levels_of_attention_in_reverse_time(kind):
    model = randomised(kind)
    vectors, expected = step_vectors(model, model.network.steps), []
    for row in range(len(EXAMPLES)):
        v = vectors[steps_of(EXAMPLES, row)]
        alpha, beta = attention(model.network, v)
        expected.append(affine(model.network.risk, alpha @ (beta * v)))
    assert_allclose(model.predict(EXAMPLES), expected, atol=1e-5)


def test_explanations_are_the_papers_contributions_and_add_up_to_the_logit():
    """Word k of visit j contributes alpha_j W (beta_j * W_emb[:, k]) x_jk."""
    model = randomised(Retain)
    network, logits = model.network, model.predict(EXAMPLES)
    vectors, w_emb = step_vectors(model, network.steps), numbers(network.steps.table.weight)
    w, b = (numbers(each)[1] for each in network.risk.parameters())
    for row, found in enumerate(model.explain(EXAMPLES, 1)):
        steps = steps_of(EXAMPLES, row)
        for step, terms, alpha, beta in zip(steps, found.terms, *attention(network, vectors[steps]), strict=True):
            words = set(word_ids(step))
            expected = {f"w{k}": alpha * w @ (beta * w_emb[k]) / len(words) ** 0.5 for k in words}
            assert terms == pytest.approx(expected, abs=1e-5)
        assert found.steps.sum() + b == pytest.approx(logits[row, 1], abs=1e-5)
    assert_allclose(model.predict(EXAMPLES), logits, atol=0, rtol=0, err_msg="explaining must leave no trace")
