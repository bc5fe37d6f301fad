import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bench.core.examples import Examples, ranges


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 5))))
def test_ranges_equal_a_loop(spans):
    start, length = np.array(spans, np.int64).reshape(-1, 2).T
    assert ranges(start, start + length).tolist() == [first + step for first, count in spans for step in range(count)]


def test_class_weights_lift_the_minority_to_the_majority():
    labels, rows = np.array([[1, 1], [0, 1], [0, 1], [0, 0]], np.int8), np.arange(4)
    examples = Examples(None, rows, rows + 1, rows, rows, labels, class_weights=True)
    assert examples.weights().tolist() == [[3, 1], [1, 1], [1, 1], [1, 3]]
