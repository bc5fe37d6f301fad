import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bench.core.examples import Examples
from bench.utils.arrays import ranges


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 5))))
def test_ranges_equal_a_loop(spans):
    start, length = np.array(spans, np.int64).reshape(-1, 2).T
    assert ranges(start, start + length).tolist() == [first + step for first, count in spans for step in range(count)]


def test_class_weights_lift_the_minority_to_the_majority():
    labels, rows = np.array([[1, 1], [0, 1], [0, 1], [0, 0]], np.int8), np.arange(4)
    examples = Examples(None, rows, rows + 1, rows, rows, labels, class_weights=True)
    assert examples.weights().tolist() == [[3, 1], [1, 1], [1, 1], [1, 3]]


def test_class_weights_multiply_label_weights_and_count_only_known_labels():
    labels, rows = np.array([[1, 1], [0, 0], [0, 0], [1, 0]], np.int8), np.arange(4)
    known = np.array([[1, 0], [2, 1], [2, 1], [0, 1]], np.float32)
    examples = Examples(None, rows, rows + 1, rows, rows, labels, class_weights=True, label_weights=known)
    assert examples.weights().tolist() == [[4, 0], [2, 1], [2, 1], [0, 1]]
    assert examples.sample_weights().tolist() == known.tolist()


def test_examples_keep_their_positions_in_the_cohort():
    rows = np.arange(5)
    examples = Examples(None, rows, rows + 1, rows, rows)
    assert examples.take(np.array([4, 1, 3])).take(np.array([2, 0])).unlabelled().rows.tolist() == [3, 4]
