import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from bench.core.errors import UserError
from bench.scoring.censoring import censoring_weights, labels_at_horizon


def kaplan_meier_risk(days, event, horizon):
    times = np.unique(days[event & (days <= horizon)])
    return 1 - np.prod([1 - (event & (days == time)).sum() / (days >= time).sum() for time in times])


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), max_size=60), st.integers(1, 8))
def test_the_weighted_risk_is_kaplan_meier_s_even_with_ties(rows, horizon):
    days, event = np.array([row[0] for row in rows], float), np.array([row[1] for row in rows], bool)
    assume((days > horizon).any())
    weights, (case, known) = censoring_weights(days, event, horizon), labels_at_horizon(days, event, horizon)
    assert weights.sum() == pytest.approx(len(days)) and ((weights > 0) == known).all()
    assert np.average(case, weights=weights) == pytest.approx(kaplan_meier_risk(days, event, horizon))


def test_the_scores_of_scikit_survival(shared):
    table = pd.read_csv(next((shared / "data/dcurves").glob("df_surv.csv*")))
    days, event, risk = table.ttcancer.to_numpy(), table.cancer.to_numpy(bool), table.cancerpredmarker
    weights, (case, _) = censoring_weights(days, event, 1.5), labels_at_horizon(days, event, 1.5)
    found = np.average(case, weights=weights), roc_auc_score(case, risk, sample_weight=weights)
    brier = np.average((case - risk) ** 2, weights=weights)
    assert (*found, brier) == pytest.approx((0.220113, 0.887825, 0.113569), abs=1e-6)


def test_follow_up_that_was_cut_at_the_horizon_is_complete():
    days, event = np.array([30.0, 30, 30, 10, np.nan]), np.array([False, False, True, True, False])
    assert censoring_weights(days, event, 30).tolist() == [1, 1, 1, 1, 0]
    assert labels_at_horizon(days, event, 30)[0].tolist() == [False, False, True, True, False]


@pytest.mark.parametrize("days", [[5.0, 10], [5.0] * 200 + [40]])
def test_a_horizon_that_almost_nobody_reaches_is_refused(days):
    with pytest.raises(UserError, match="shorter --horizon"):
        censoring_weights(np.array(days), np.zeros(len(days), bool), 30)
