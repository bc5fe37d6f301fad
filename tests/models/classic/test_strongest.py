import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import roc_auc_score

from bench.core.examples import Examples, patient_folds
from bench.models.classic.logistic import elastic_net
from bench.models.classic.strongest import BEST, fit_ranks, strengths, strongest_terms


def labelled(y, patient):
    rows = np.arange(len(y))
    return Examples(None, rows, rows + 1, np.zeros(len(y), np.float32), patient, y[:, None].astype(np.int8))


@given(st.integers(0, 1000), st.integers(0, 120))
def test_the_logit_weighs_each_example_s_findings_in_order_of_strength(seed, columns):
    random = np.random.default_rng(seed)
    x, by_rank = random.poisson(random.random((8, 1)) * 2, (8, columns)), random.normal(size=BEST[-1])
    strength = np.maximum(random.normal(0.5, size=columns), 0)
    expected = [np.sort(np.append(strength[row > 0], np.zeros(BEST[-1])))[::-1][: BEST[-1]] @ by_rank for row in x]
    np.testing.assert_allclose(strongest_terms(sparse.csc_array(x), strength, by_rank).sum(1), expected, atol=1e-9)


def test_it_beats_a_sum_where_any_of_many_rare_findings_makes_the_label():
    random = np.random.default_rng(0)
    noise = random.random((2400, 1500)) < random.random((2400, 1)) * 0.1
    causes = random.random((2400, 30)) < 0.015
    x, y = sparse.csc_array(np.hstack([causes, noise]), dtype=float), causes.any(1).astype(float)
    train = labelled(y[:400], np.arange(400))
    by_rank, _ = fit_ranks(x[:400], train, 0)
    strongest = strongest_terms(x[400:], strengths(x[:400], train, 0), by_rank).sum(1)
    summed = x[400:] @ elastic_net(x[:400], y[:400], np.ones(400), 1.0, 0.0)[0]
    assert roc_auc_score(y[400:], strongest) > max(roc_auc_score(y[400:], summed), 0.85)


def test_a_finding_of_one_patient_alone_teaches_no_rank_weight():
    patient = np.repeat(np.arange(40), 20)
    x, y = sparse.csc_array(np.eye(40)[patient]), (patient % 2).astype(float)
    assert strengths(x, labelled(y, patient), 0).max() > 0.2
    by_rank, bias = fit_ranks(x, labelled(y, patient), 0)
    assert not by_rank.any() and abs(bias) < 1e-6


@given(st.lists(st.integers(0, 10**9), min_size=1), st.integers(1, 10))
def test_folds_keep_patients_whole_and_are_even(patients, count):
    folds = dict(zip(patients, patient_folds(np.array(patients), count), strict=True))
    assert [folds[patient] for patient in patients] == patient_folds(np.array(patients), count).tolist()
    assert np.ptp(np.bincount(list(folds.values()), minlength=count)) <= 1
