import numpy as np
import pytest
from scipy import stats

from bench.scoring.bootstrap import Predictions, Scorer, Scores
from bench.scoring.uncertainty import Estimate, compare_all, holm
from tests.scoring.simulation import World, coverage, declared_different, mcc_estimates


def seeds_alone(values):
    """Scores that no resample of patients moves."""
    return Estimate.of([Scores({}, {"mcc": v}, {"mcc": np.full(50, v)}) for v in values], "mcc", 1000)


def test_with_seeds_alone_it_is_students_interval_and_welchs_test():
    a, b = [0.31, 0.35, 0.28, 0.40, 0.33], [0.25, 0.27, 0.26, 0.29, 0.22]
    assert seeds_alone(a).interval() == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval())
    assert (seeds_alone(a) - seeds_alone(b)).p_value() == pytest.approx(stats.ttest_ind(a, b, equal_var=False).pvalue)


def test_with_one_seed_it_is_the_percentile_interval():
    draws = np.random.default_rng(0).beta(20, 2, 2000)
    found = Estimate.of([Scores({}, {"auroc": 0.92}, {"auroc": draws})], "auroc", 100_000).interval()
    assert found == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=1e-4)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6, 0.005]) == pytest.approx([0.09, 0.04, 0.09, 0.6, 0.025])
    assert holm([]) == []


def test_identical_models_tie():
    assert (compare_all([seeds_alone([0.0]), seeds_alone([0.0])]) == 1).all()


def test_the_simulations_shortcut_gives_the_scorers_estimates():
    labels, patient, margins = World(seed_sd=0.1).draw(np.random.default_rng(0), 1)
    scorer = Scorer(labels[:, None], patient, 200)
    fits = [scorer.score(Predictions(m[:, None], stats.norm.cdf(m[:, None]), m[:, None] > 0)) for m in margins[0]]
    expected = Estimate.of(fits, "mcc", scorer.patients).interval()
    assert mcc_estimates(scorer, margins > 0)[0].interval() == pytest.approx(expected, abs=1e-5)


def test_intervals_cover_the_truth_with_correlated_visits():
    """A small copy of tests/benchmarks/simulate_intervals.py. The limits allow for its fewer runs."""
    found = coverage(World(patients=200, seed_sd=0.1), runs=200, resamples=250)
    assert all(0.91 <= share <= 0.985 for share in found.values()), found


def test_equal_models_tie_and_a_weaker_one_does_not():
    """The limit is the most that a true rate of 5% gives in 19 of 20 such short simulations."""
    assert declared_different(World(seed_sd=0.1), runs=150, resamples=500) <= stats.binom.ppf(0.95, 150, 0.05) / 150
    assert declared_different(World(seed_sd=0.1), runs=10, resamples=250, handicap=0.9) == 1
