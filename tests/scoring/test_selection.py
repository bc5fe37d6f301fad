import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bench.scoring.selection import surely_positive


def test_noise_passes_about_seven_times_in_a_hundred():
    gains = np.random.default_rng(0).normal(size=(2000, 200))
    assert 0.05 < np.mean([surely_positive(row, np.arange(200)) for row in gains]) < 0.09


@given(st.integers(0, 1000), st.integers(2, 9))
def test_repeating_a_person_s_examples_adds_no_certainty(seed, times):
    gains, person = np.random.default_rng(seed).normal(0.15, size=100), np.arange(100) * 7
    assert surely_positive(gains.repeat(times), person.repeat(times)) == surely_positive(gains, person)


def test_no_gain_is_not_a_gain():
    assert not surely_positive(np.zeros(10), np.arange(10))
