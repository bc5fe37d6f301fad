import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from bench.learn.forest import Forest, load_forests, save_forests
from bench.learn.load_xgboost import xgboost


def grown(seed, depth, rounds=8):
    random = np.random.default_rng(seed)
    x = random.poisson(2, (120, 5)).astype(np.float32)
    y = x[:, 0] * x[:, 1] + random.normal(size=120) > 4
    x[random.random(x.shape) < 0.2] = np.nan
    parameters = {"objective": "binary:logistic", "max_depth": depth, "min_child_weight": 0.2, "nthread": 1}
    return xgboost.train(parameters, xgboost.DMatrix(x, y), rounds), x


@given(st.integers(0, 99), st.integers(1, 7))
def test_logits_and_contributions_are_xgboost_s_own(seed, depth):
    booster, x = grown(seed, depth)
    forest, rows = Forest.of(booster), xgboost.DMatrix(x)
    assert forest.logits(x) == pytest.approx(booster.predict(rows, output_margin=True), abs=1e-5)
    theirs = booster.predict(rows, pred_contribs=True, approx_contribs=True)[:, :-1]
    assert forest.contributions(x) == pytest.approx(theirs, abs=1e-5)


def test_what_a_sparse_matrix_does_not_store_is_missing():
    booster, x = grown(0, 3)
    x = sparse.csr_array(np.nan_to_num(x))
    assert Forest.of(booster).logits(x) == pytest.approx(
        booster.predict(xgboost.DMatrix(sparse.csr_matrix(x)), output_margin=True), abs=1e-5
    )


def test_forests_add_up_shrink_to_their_features_and_are_saved(tmp_path):
    (first, x), (second, _) = grown(0, 1, rounds=2), grown(1, 4)
    parts = [Forest.of(first), Forest.empty(), Forest.of(second).times(0.5)]
    save_forests(tmp_path, [Forest.sum(parts).renumbered(np.arange(5) * 2), Forest.empty()])
    (forest, used), empty = load_forests(tmp_path)[0].compact(), load_forests(tmp_path)[1]
    expected = parts[0].logits(x) + Forest.of(second).logits(x) / 2
    assert forest.logits(np.repeat(x, 2, 1)[:, used]) == pytest.approx(expected)
    assert not empty.logits(x[:, :0]).any()
