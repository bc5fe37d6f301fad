import numpy as np
import pytest
from numpy.testing import assert_allclose

from bench.models.caml import BertCaml, Caml
from tests.learn.neural.made import numbers
from tests.models.reference import EXAMPLES, label_vectors, randomised, word_ids


@pytest.mark.parametrize("kind", [Caml, BertCaml])
@pytest.mark.parametrize("kernel", [1, 2, 3, 10])
def test_each_label_attends_over_the_convolution_of_the_last_step(kind, kernel):
    model = randomised(kind, kernel=kernel)
    beta, b = map(numbers, model.network.risk.parameters())
    expected = [(beta * label_vectors(model.network.steps, step)).sum(1) + b for step in EXAMPLES.last]
    assert_allclose(model.predict(EXAMPLES), expected, atol=1e-5)


def test_a_words_weight_is_its_attention_times_what_it_says_of_the_label():
    """With a window of one word: alpha_n beta . (h_n - h_0), where h_0 is what the filters make of no word."""
    model = randomised(Caml, kernel=1)
    steps, beta = model.network.steps, numbers(model.network.risk.beta.weight)[1]
    w, b = map(numbers, steps.convolution.parameters())
    for step, found in zip(EXAMPLES.last, model.explain(EXAMPLES, 1), strict=True):
        ids = word_ids(step)
        h = np.tanh(numbers(steps.table.weight)[ids] @ w[:, :, 0, 0].T + b)
        odds = np.exp(h @ numbers(steps.attention.u.weight)[1])
        weights = odds / odds.sum() * ((h - np.tanh(b)) @ beta)
        assert found.terms[-1] == pytest.approx({f"w{i}": weights[ids == i].sum() for i in ids}, abs=1e-5)
        assert not found.steps[:-1].any()
