from hypothesis import given
from hypothesis import strategies as st

from bench.utils.names import match_names, normalise_name


def test_people_s_spellings_of_one_name_match():
    assert normalise_name("Stage = Non-small cell") == normalise_name("stage=non_small_cell")


@given(st.lists(st.integers(-30, 30), unique=True))
def test_classes_that_are_different_numbers_stay_different(tenths):
    names = [f"change={number / 10:g}" for number in tenths]
    assert match_names(names, [name.upper() for name in names]) == {name: at for at, name in enumerate(names)}
