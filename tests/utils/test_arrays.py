import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bench.utils.arrays import covered, ranges


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 9))))
def test_covered_gives_the_distinct_numbers_of_the_ranges(spans):
    start, length = np.array(spans, np.int64).reshape(-1, 2).T
    assert covered(start, start + length).tolist() == sorted(set(ranges(start, start + length).tolist()))
