"""The tuning rule, on simulated studies whose trials have a known worth."""

from dataclasses import replace

import numpy as np
from scipy.stats import norm

from bench.harness.training.leader import Leader, sure_gain
from bench.scoring.metrics import macro_mcc, mcc
from tests.models.classic.test_stacked import labelled

STUDIES, PREVALENCE, AGREEMENT = 60, 0.2, 0.8
"""Trials of one model err alike: `AGREEMENT` is the correlation of their scores within a class."""


def true_mcc(separation):
    """Of a trial whose classes' scores lie so many standard deviations apart, and which alerts from halfway."""
    right = norm.cdf(separation / 2)
    return mcc(PREVALENCE * right, (1 - PREVALENCE) * (1 - right), np.array(PREVALENCE), np.array(1 - PREVALENCE))


def study(seed, separations, examples):
    """Each trial's decisions, and the validation examples."""
    random = np.random.default_rng(seed)
    valid = labelled(random.random(examples) < PREVALENCE)
    shared, own = random.normal(size=valid.y.shape), random.normal(size=(len(separations), *valid.y.shape))
    noise = AGREEMENT**0.5 * shared + (1 - AGREEMENT) ** 0.5 * own
    return noise + separations[:, None, None] * (valid.y - 0.5) > 0, valid


def winner(trials, valid):
    leader, chosen = Leader(valid), 0
    for number, trial in enumerate(trials):
        if leader.beaten_by(trial):
            leader, chosen = leader.replaced_by(trial), number
    return chosen


def mean_gains(separations, examples):
    """In true MCC over the first trial: by the rule, and by taking the best validation MCC."""
    studies = [study(seed, separations, examples) for seed in range(STUDIES)]
    ours = [winner(*each) for each in studies]
    plain = [np.argmax([macro_mcc(trial, valid.y) for trial in trials]) for trials, valid in studies]
    gains = true_mcc(separations) - true_mcc(separations[0])
    return gains[ours].mean(), gains[plain].mean()


def test_a_default_that_is_best_is_seldom_left_for_a_lucky_trial():
    ours, plain = mean_gains(np.append(2, np.linspace(1.5, 1.9, 29)), 150)
    assert plain < -0.02 and ours > plain / 2


def test_a_real_gain_is_kept():
    separations = np.array([1.5, 1.3, 1.4, 1.5, 1.6, 1.9, 2.0, 2.0])
    ours, plain = mean_gains(separations, 400)
    assert ours > 0.8 * plain > 0.08


def test_repeating_a_person_s_examples_makes_a_gain_no_surer():
    (default, trial), valid = study(0, np.array([1.0, 2.0]), 100)
    rows = np.repeat(np.arange(100), 9)
    once, repeated = sure_gain(trial, default, valid), sure_gain(trial[rows], default[rows], valid.take(rows))
    strangers = replace(valid.take(rows), patient=np.arange(900))
    assert np.isclose(once, repeated) and sure_gain(trial[rows], default[rows], strangers) > once + 0.02
