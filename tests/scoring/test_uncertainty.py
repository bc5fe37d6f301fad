"""The simulations here are short copies of tests/benchmarks/simulate_intervals.py."""

import numpy as np
import pytest
from scipy import stats

from bench.scoring.bootstrap import Scorer
from bench.scoring.comparisons import differences
from bench.scoring.outputs import Outputs, Sample
from bench.scoring.uncertainty import Estimate, macro_estimates
from tests.scoring.simulation import Constant, Model, World, coverage, cross_validated, verdicts


def seeds_alone(*values):
    """Scores that no resample of people moves."""
    return Estimate(np.array(values), np.full(50, np.mean(values)))


def people_alone(count, resamples=20_000):
    """Independent scores of 0 with a standard error of 1."""
    return [Estimate(np.zeros(1), draws) for draws in np.random.default_rng(0).standard_normal((count, resamples))]


def most_failures(runs, rate=0.05):
    """What a true rate stays within in 99 of 100 such short simulations."""
    return stats.binom.ppf(0.99, runs, rate) / runs


def test_with_seeds_alone_it_is_students_interval():
    values = [0.31, 0.35, 0.28, 0.40, 0.33]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert seeds_alone(*values).interval() == pytest.approx(expected)
    assert differences([seeds_alone(*values), seeds_alone(0.0)])[1:, 0, 1] == pytest.approx(expected)


def test_with_one_seed_and_many_cases_it_is_the_percentile_interval():
    draws = np.random.default_rng(0).beta(20, 2, 2000)
    assert Estimate(np.array([draws.mean()]), draws).interval() == pytest.approx(np.quantile(draws, [0.025, 0.975]))


@pytest.mark.parametrize(("rows", "dunnett"), [(2, 1.96), (3, 2.21), (10, 2.69), (21, 2.91)])
def test_critical_values_are_those_of_dunnetts_table(rows, dunnett):
    margins = differences(people_alone(rows))[2][~np.eye(rows, dtype=bool)]
    assert margins.mean() / 2**0.5 == pytest.approx(dunnett, abs=0.05)


def test_identical_rows_differ_by_nothing():
    (own,) = people_alone(1)
    assert differences([own, own]) == pytest.approx(0, abs=1e-6)


def test_pooling_narrows_alike_variances_and_leaves_a_steady_row_alone():
    def margin(*spreads):
        return differences([seeds_alone(*(spread * np.arange(-2, 3))) for spread in spreads], reference=1)[2, 0, 1]

    student = stats.t.ppf(1 - 0.025 / 9, 4)  # at Bonferroni's level, with no pooling
    assert margin(*[1.0] * 10) < 0.65 * student
    assert margin(0.01, 0.01, *[1.0] * 8) < 0.01001 * student


def test_a_model_that_found_none_of_six_cases_is_not_certain_to_find_none():
    sample = Sample.of((np.arange(300) < 6).astype(np.int8)[:, None])
    ranks = np.arange(300.0)[None, :, None]
    columns = Scorer.bootstrap(sample, 200).score(Outputs(ranks, ranks / 300, ranks > 280), ["sensitivity"])
    exact = stats.binomtest(0, 6).proportion_ci().high
    assert macro_estimates(columns, sample)["sensitivity"].interval() == pytest.approx((0, exact), abs=0.02)


@pytest.mark.parametrize(
    ("world", "model"),
    [
        (World(100, examples=3), Model(seed_sd=0.1, seeds=3)),
        (World(200, (0.03,), positives=6), Model(2, 2, seeds=1)),
        (World(200, (0.1,), folds=3), Model(seeds=1)),
    ],
)
def test_intervals_cover_the_truth(world, model):
    found = coverage(world, model, runs=100, resamples=200)
    assert min(found.values()) >= 1 - most_failures(100, 0.06), found


@pytest.mark.parametrize("threshold", [0, 1.5])
def test_noise_neither_beats_a_constant_nor_loses_to_it(threshold):
    models = [Constant(), *[Model(0, threshold, seeds=1, own_noise=0.9)] * 3]
    found = verdicts(World(400, (0.02,), positives=8), models, runs=100, resamples=200)
    assert found.unmarked.mean(0).max() <= most_failures(100)


def test_the_best_keeps_its_mark_and_a_weaker_model_with_noisy_seeds_loses_it():
    models = [*[Model(seed_sd=0.3, own_noise=0)] * 11, Model(0.7, seed_sd=0.3, own_noise=0)]
    found = verdicts(World(800), models, runs=40, resamples=200)
    assert found.unmarked[:, :-1].mean() <= 0.05
    assert found.unmarked[:, -1].mean() > 0.5


def test_folds_that_train_each_other_do_not_make_noise_look_real():
    held, unmarked = cross_validated(separation=0, runs=200, people=300, features=50, resamples=200)
    assert held.min() >= 1 - most_failures(200, 0.06)
    assert unmarked.max() <= most_failures(200)
