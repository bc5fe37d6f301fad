from collections import Counter

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from bench.utils.dealing import assign_splits

SHARES = {"train": 8, "valid": 1, "test": 1}


def splits_of(rows, shares=SHARES):
    groups, strata = pa.array([row[0] for row in rows], pa.int64()), pa.array([row[1] for row in rows], pa.bool_())
    return assign_splits(groups, shares, strata).to_pylist()


@given(st.lists(st.tuples(st.integers(0, 40), st.booleans())), st.randoms())
def test_a_group_has_one_split_whatever_the_order(rows, random):
    shuffled = random.sample(rows, len(rows))
    pairs = {
        (group, split) for part in (rows, shuffled) for (group, _), split in zip(part, splits_of(part), strict=True)
    }
    assert len(pairs) == len({group for group, _ in rows})


@given(st.integers(0, 300), st.integers(0, 300))
def test_each_stratum_is_close_to_the_shares(negatives, positives):
    rows = list(enumerate([False] * negatives + [True] * positives))
    counts = Counter(zip((stratum for _, stratum in rows), splits_of(rows), strict=True))
    for stratum, size in enumerate((negatives, positives)):
        assert all(abs(counts[stratum, name] - size * share / 10) < 2 for name, share in SHARES.items())


def test_shares_may_be_weights_or_fractions():
    rows = [(group, False) for group in range(100)]
    assert splits_of(rows) == splits_of(rows, {"test": 0.1, "valid": 0.1, "train": 0.8})


def test_neighbouring_ids_are_shuffled():
    splits = assign_splits(pa.array(range(1000)), SHARES).to_pylist()
    tested = [group for group, split in enumerate(splits) if split == "test"]
    assert len(tested) == 100
    assert len({group % 10 for group in tested}) == len({group // 100 for group in tested}) == 10
