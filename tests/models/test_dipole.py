import numpy as np
import pytest
from numpy.testing import assert_allclose

from bench.models.dipole import BertDipole, Dipole
from tests.learn.neural.made import affine, numbers, recur, softmax, steps_of
from tests.models.reference import EXAMPLES, randomised, step_vectors

SCORES = {
    "location": lambda layer, h_t, h_i: affine(layer.w, h_i)[0],
    "general": lambda layer, h_t, h_i: h_t @ numbers(layer.w.weight).T @ h_i,
    "concatenation": lambda layer, h_t, h_i: affine(layer.v, np.tanh(affine(layer.w, np.append(h_t, h_i))))[0],
}


@pytest.mark.parametrize("kind", [Dipole, BertDipole])
@pytest.mark.parametrize("attention", SCORES)
def test_each_prefix_is_read_in_both_directions_and_attends_to_its_earlier_visits(kind, attention):
    model = randomised(kind, attention=attention)
    network, expected = model.network, []
    vectors = np.maximum(step_vectors(model, network.steps) + numbers(network.b_v), 0)
    for row in range(len(EXAMPLES)):
        v = vectors[steps_of(EXAMPLES, row)]
        *earlier, h_t = (
            np.append(recur(network.onward, v[: i + 1]), recur(network.backward, v[i:][::-1])) for i in range(len(v))
        )
        c = np.zeros_like(h_t)
        if earlier:
            c = softmax(np.array([SCORES[attention](network.attention, h_t, h_i) for h_i in earlier])) @ earlier
        expected.append(affine(network.risk, np.tanh(affine(network.w_c, np.append(c, h_t)))))
    assert_allclose(model.predict(EXAMPLES), expected, atol=1e-5)
