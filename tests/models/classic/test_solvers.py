import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from bench.models.classic import logistic
from bench.models.classic.svm import draw_sketch, rbf_features


@given(st.integers(0, 99), st.sampled_from([0.03, 0.3, 1.0]), st.sampled_from([0.0, 0.5, 1.0]))
def test_the_elastic_net_is_as_good_an_optimum_as_scikit_learns(seed, c, l1_ratio):
    random = np.random.default_rng(seed)
    x = (random.random((80, 20)) < 0.3) * random.uniform(0.5, 2, 20)
    y, weights = (x[:, 0] - x[:, 1] + random.normal(size=80) > 0) * 1.0, random.uniform(0.5, 3, 80)

    def objective(w, bias):
        loss = weights @ np.logaddexp(0, (1 - 2 * y) * (x @ w + bias))
        return c * loss + l1_ratio * np.abs(w).sum() + (1 - l1_ratio) / 2 * w @ w

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logistic, "FIRST_FEATURES", 2)
        ours = logistic.elastic_net(sparse.csc_array(x), y, weights, c, l1_ratio)
    peer = LogisticRegression(alpha=1 / c, l1_ratio=l1_ratio, solver="saga", tol=1e-6, max_iter=5000, random_state=0)
    peer.fit(x, y, weights)
    assert objective(*ours) <= objective(peer.coef_[0], peer.intercept_[0]) * (1 + 1e-4)


@pytest.mark.parametrize("kind", ["binary", "dense"])
def test_the_sketch_approximates_the_rbf_kernel(kind):
    random = np.random.default_rng(0)
    x = (random.random((60, 300)) < 0.6 / np.arange(1, 301) ** 0.5) * 1.0
    x = x if kind == "binary" else random.normal(size=(60, 100))
    gamma = 1 / (x.shape[1] * x.var())
    features = rbf_features(sparse.csr_array(x), gamma, draw_sketch(x.shape[1], 1024, random)).toarray()
    error = features @ features.T - rbf_kernel(x, gamma=gamma)
    assert np.abs(error[np.triu_indices(60, 1)]).mean() < 0.025
    assert -0.15 < np.diag(error).mean() < 0, "powers past the fourth are left out, and matter to equal rows alone"
