import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from bench.core.examples import Examples, Steps
from bench.models.classic.running import RunningMatrix
from bench.models.classic.timing import timing

STEPS = 14
RANGES = st.lists(st.tuples(st.integers(0, STEPS - 1), st.integers(1, STEPS)), min_size=1, max_size=20)


def bounds(ranges, in_order):
    pairs = [(min(start + length, STEPS), start) for start, length in ranges]
    return np.array(sorted(pairs) if in_order else pairs).T[::-1]


@given(RANGES, st.booleans())
def test_it_acts_as_the_matrix_of_sums_over_any_ranges(ranges, in_order):
    random, (start, stop) = np.random.default_rng(0), bounds(ranges, in_order)
    rows = random.poisson(0.6, (STEPS, 6)).astype(np.float32)
    half = RunningMatrix.of_ranges(sparse.csr_array(rows), start, stop)
    matrix = RunningMatrix.stacked([half, half]).columns(np.array([0, 2, 3, 5])).map(np.sqrt)
    expected = np.sqrt([rows[low:high].sum(0) for low, high in zip(start, stop, strict=True)] * 2)[:, [0, 2, 3, 5]]
    weights, errors = random.normal(size=(4, 3)), random.normal(size=(len(expected), 3))
    assert matrix.whole().toarray() == pytest.approx(expected) and matrix.whole().data.all()
    assert matrix.times(weights) == pytest.approx(expected @ weights, abs=1e-5)
    assert matrix.transposed_times(errors) == pytest.approx(expected.T @ errors, abs=1e-5)


@pytest.mark.parametrize("most_steps", [50, 2000])
def test_an_example_at_every_note_takes_room_for_each_note_once_or_twice(most_steps):
    stop = np.arange(1, 2001)
    matrix = RunningMatrix.of_ranges(sparse.eye_array(2000, format="csr"), np.maximum(stop - most_steps, 0), stop)
    assert matrix.changes.nnz <= 2 * 2000


@given(RANGES, st.booleans())
def test_the_steps_and_timing_of_overlapping_examples(ranges, in_order):
    random, (start, stop) = np.random.default_rng(0), bounds(ranges, in_order)
    gaps, characters = random.random(STEPS, np.float32), random.integers(99, size=STEPS)
    examples = Examples(Steps(gaps.cumsum(), gaps, characters, {}), start, stop, gaps[start], start)
    own = [np.arange(low, high) for low, high in zip(start, stop, strict=True)]
    assert examples.step_rows().tolist() == sorted(set(np.concatenate(own)))
    assert timing(examples)[:, [5, 8]].tolist() == [[gaps[steps].max(), characters[steps].sum()] for steps in own]
