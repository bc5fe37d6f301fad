"""`tfidf-lr`, `combined` and their parts."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from bench.core.examples import Examples
from bench.core.model import FitContext
from bench.core.registry import MODELS
from bench.learn.features import examples_of
from bench.models.classic import ridge
from bench.models.classic.running import RunningMatrix
from bench.models.classic.stack import even_weights
from bench.models.classic.targets import Target, log_loss
from bench.models.classic.tfidf import Tfidf
from tests.learn.features.cohorts import Timeline, cohort_of, featurise

NAMES = ["tfidf-lr", "combined"]


def labelled(y, **more):
    rows = np.arange(len(y))
    return Examples(None, rows, rows + 1, np.zeros(len(y), np.float32), rows, y[:, None].astype(np.int8), **more)


def examples(cache, timelines):
    cohort = cohort_of(cache, timelines)
    return examples_of(
        cohort, {name: featurise(name, cohort, cache, min_people=1)[0] for name in ("ngrams", "mentions")}
    )


def fitted(name, train):
    model = MODELS.find(name).load()({}, FitContext())
    model.fit(train, train.take(np.arange(0)))
    return model


def word(number):
    return "".join(chr(97 + int(digit)) * 2 for digit in f"{number:03}")


def test_tfidf_is_scikit_learn_s(cache):
    train = examples(cache, [Timeline(["red rash red " + "dry skin " * (row % 3)], label=row % 2) for row in range(24)])
    counts, words = train.steps.ngrams.counts(train.last), sum(train.steps.ngrams.sizes[:2])
    expected = [
        TfidfTransformer(sublinear_tf=True).fit_transform(own) for own in (counts[:, :words], counts[:, words:])
    ]
    ours = fitted("tfidf-lr", train).tfidf(train).whole()
    assert ours.toarray() == pytest.approx(sparse.hstack(expected).toarray(), abs=1e-6)


@given(st.integers(0, 99))
def test_the_ridge_path_reaches_scikit_learn_s_weights_in_every_fold(seed):
    random = np.random.default_rng(seed)
    counts = random.poisson(0.4, (80, 20)).astype(np.float32)
    x = Tfidf([RunningMatrix.plain(sparse.csr_array(counts))], np.ones(20, np.float32), np.float32)
    y, scale = counts[:, 0] + random.normal(size=80) > 1, random.uniform(0.5, 2, (1, 20)).astype(np.float32)
    target = Target.of_label(labelled(y), 0, random.uniform(0.5, 3, (80, 1)).astype(np.float32))
    weights, scores = [*ridge.ridge_path(x, scale, target, [2.0, 0.5])][-1]
    assert scores == pytest.approx(weights @ x.whole().T, abs=1e-4)
    for own, sample_weights in zip(weights / scale, target.training_weights, strict=True):
        exact = LogisticRegression(alpha=0.5, tol=1e-7).fit(x.whole() * scale, y, sample_weights).coef_[0]
        assert np.linalg.norm(own - exact) <= 1.2 * ridge.TOLERANCE * np.linalg.norm(exact)


@given(st.integers(0, 99))
def test_a_stack_weighs_informed_members_and_neither_an_idle_nor_a_reversed_one(seed):
    random = np.random.default_rng(seed)
    y = random.random(3000) < 0.3
    scores = (random.normal(size=(4, 3000)) + np.array([[1], [1], [0], [-1]]) * (y - 0.3)) * [[1], [100], [1], [1]]
    weights, bias = even_weights(scores, Target.of_label(labelled(y), 0, np.ones((3000, 1), np.float32)))
    assert weights * [1, 100, 1, 1] == pytest.approx([1, 1, 0, 0], abs=0.2)
    assert expit(weights @ scores + bias).mean() == pytest.approx(y.mean(), abs=1e-3)


def survival(random, logits, horizon=1.0):
    """Times that follow the proportional-odds model, and their censoring."""
    days, followed = np.exp(random.logistic(size=len(logits)) - logits), random.exponential(3, len(logits))
    seen, events = np.minimum(days, followed), (days <= followed).astype(np.int8)
    case = (days <= horizon) & (events > 0)
    known = (case | (seen > horizon)).astype(np.float32)
    return {
        "labels": case[:, None].astype(np.int8),
        "label_weights": known[:, None],
        "days": seen[:, None],
        "events": events[:, None],
    }


def test_the_survival_target_recovers_an_odds_ratio():
    random = np.random.default_rng(0)
    x = random.choice([-0.5, 0.5], 6000)
    target = Target.of_survival(replace(labelled(x > 0), **survival(random, 0.8 * x)), 0)
    found = minimize(lambda point: log_loss(target.offset + point[0] * x + point[1], target), [0, 0]).x
    assert found == pytest.approx([0.8, 0], abs=0.1)


def test_combined_learns_from_the_times_of_events(cache):
    """So few events come within the horizon that the label alone teaches little."""
    random = np.random.default_rng(0)
    effects, has = random.normal(size=40), random.random((700, 40)) < 0.2
    every = examples(cache, [Timeline([". ".join(map(word, np.flatnonzero(row)))]) for row in has])
    train = replace(every, **survival(random, has @ effects * 0.6, horizon=0.03)).take(np.arange(500))
    models = fitted("combined", train), fitted("combined", replace(train, days=None, events=None))
    timed, untimed = (np.corrcoef(model.predict(every)[500:, 0], has[500:] @ effects)[0, 1] for model in models)
    assert timed > untimed + 0.05


@pytest.mark.parametrize("name", NAMES)
def test_cross_fitted_logits_know_nothing_of_their_own_person(name, cache):
    """Each person has a word of their own in five examples, and a label by chance."""
    labels = np.random.default_rng(0).integers(2, size=120)
    timelines = [Timeline([f"seen {word(p)}"], label=labels[p], patient=str(p)) for p in list(range(120)) * 5]
    train = examples(cache, timelines)
    assert roc_auc_score(train.y, fitted(name, train).cross_fitted) < 0.6


@pytest.mark.parametrize("name", NAMES)
def test_cross_fitted_logits_are_in_the_order_of_the_examples(name, cache):
    train = examples(cache, [Timeline(["fever" if row % 3 else "well"], label=int(row % 3 > 0)) for row in range(60)])
    train = train.take(np.random.default_rng(0).permutation(60))
    assert roc_auc_score(train.y, fitted(name, train).cross_fitted) == 1


def test_combined_learns_an_interaction_that_no_sum_of_words_shows(cache):
    notes = ["pain and then some", "fever and then some", "pain and then cough", "fever and then cough"]
    train = examples(cache, [Timeline([notes[row % 4]], label=int(row % 4 in (1, 2))) for row in range(203)])
    train = replace(train, steps=replace(train.steps, characters=train.steps.characters * 0))
    assert roc_auc_score(train.y, fitted("combined", train).predict(train)) == 1


def test_predicting_imports_neither_torch_nor_scikit_learn_nor_xgboost():
    modules = ", ".join(
        f"bench.models.{name}" for name in ("combined", "tfidf_lr", "history_xgboost", "lr", "svm", "w2v")
    )
    code = f"import sys, {modules}; print(*(sys.modules.keys() & {{'torch', 'sklearn', 'xgboost', 'scipy.optimize'}}))"
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()
