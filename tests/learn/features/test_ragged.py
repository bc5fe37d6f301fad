import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bench.learn.features.ragged import RaggedArray, runs, write_ragged

nested = st.lists(st.lists(st.integers(0, 5), max_size=6), max_size=8)


def packed(lists):
    return RaggedArray.of(
        np.array([value for one in lists for value in one], np.int32), np.array([*map(len, lists)], int)
    )


def unpacked(lists):
    return [lists.values[lists.offsets[row] : lists.offsets[row + 1]].tolist() for row in range(len(lists))]


@given(nested, st.integers(0, 4))
def test_lists_behave_like_python_lists(lists, limit):
    ours = packed(lists)
    assert unpacked(ours.head(limit)) == [one[:limit] for one in lists]
    assert unpacked(ours.distinct()) == [list(dict.fromkeys(one)) for one in lists]
    assert unpacked(ours.keep(ours.values > 2)) == [[value for value in one if value > 2] for one in lists]
    assert unpacked(ours.take(np.arange(len(lists))[::-1])) == lists[::-1]


@given(st.lists(st.integers(0, 9)), st.integers(1, 20))
def test_runs_cover_everything_in_order_and_overshoot_by_one_item_at_most(sizes, budget):
    sizes = np.array(sizes, int)
    found = runs(sizes, budget)
    assert np.concatenate(found).tolist() == list(range(len(sizes)))
    assert all(sizes[run[:-1]].sum() < budget for run in found)


def test_written_parts_read_back_as_one(tmp_path):
    write_ragged(tmp_path, [packed([[1, 2], []]), packed([]), packed([[3]])])
    assert unpacked(RaggedArray.open(tmp_path, np.int32)) == [[1, 2], [], [3]]
    write_ragged(tmp_path, [])
    assert unpacked(RaggedArray.open(tmp_path, np.int32)) == []
