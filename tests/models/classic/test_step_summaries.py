import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bench.core.examples import Examples
from bench.models.classic.step_summaries import step_maxima, step_means


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 20)), max_size=8))
def test_summaries_are_those_of_each_examples_own_steps(spans):
    values = np.random.default_rng(0).normal(size=(60, 70)).astype(np.float32)
    start, lengths = np.array(spans, np.int64).reshape(-1, 2).T
    examples = Examples(None, start, start + lengths, np.zeros(len(start)), start)
    for (first, length), mean, most in zip(
        spans, step_means(values, examples), step_maxima(values, examples), strict=True
    ):
        np.testing.assert_allclose(mean, values[first : first + length].mean(0), atol=1e-6)
        assert np.array_equal(most, values[first : first + length].max(0))
