"""What the classic models leave out of a dataset that is too large for them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from bench.models import history_xgboost
from bench.models.classic import budget
from tests.learn.features.cohorts import Timeline
from tests.models.classic.test_models import INPUTS, examples, fitted
from tests.models.classic.test_stacked import labelled

NOTES = ("The patient was seen today on the ward.", "The patient was seen today on the ward with sepsis.")


def ward(cache, count):
    """One in five has sepsis."""
    return examples(cache, [Timeline([NOTES[row % 5 == 0]], label=int(row % 5 == 0)) for row in range(count)], INPUTS)


@given(st.integers(0, 99), st.integers(3000, 9000))
def test_a_sample_keeps_whole_people_every_rare_case_and_the_rate(seed, most):
    random = np.random.default_rng(seed)
    patient = random.integers(8000, size=20_000)
    every = replace(labelled((random.random(8000) < 0.02)[patient]), patient=patient)
    sample, rows = budget.thinned(every, most)
    assert len(sample) == pytest.approx(most, rel=0.1) and sample.y.sum() == every.y.sum()
    assert np.array_equal(np.flatnonzero(np.isin(patient, sample.patient)), rows)
    assert expit(sample.log_odds()) == pytest.approx(every.y.mean(), rel=0.15)


def test_runs_and_pairs_go_before_words(cache, monkeypatch):
    monkeypatch.setattr(budget, "MAX_VALUES", 1000)
    monkeypatch.setattr(budget, "SAMPLED_CHARACTERS", 1500)
    train = ward(cache, 90)
    model, (words, pairs, _) = fitted("tfidf-lr", train, train), train.steps.ngrams.sizes
    assert model.tfidf(train).whole().nnz <= 1200 and "left out" in model.remarks[0]
    assert set(range(words)) <= set(model.state["columns"]) < set(range(words + pairs))


@pytest.mark.parametrize("name", ["tfidf-lr", "combined", "history-xgboost"])
def test_a_model_learns_from_a_sample_where_its_words_do_not_fit(name, cache, monkeypatch):
    monkeypatch.setattr(budget, "MAX_VALUES", 700)
    monkeypatch.setattr(budget, "SAMPLED_CHARACTERS", 4000)
    monkeypatch.setattr(history_xgboost, "MAX_VALUES", 2000)
    train = ward(cache, 400)
    model = fitted(name, train, train)
    assert "a sample" in model.remarks[0]
    for logits in (model.predict(train), model.cross_fitted)[: 1 + model.card.cross_fits]:
        assert roc_auc_score(train.y, logits) == 1 and expit(logits).mean() == pytest.approx(0.2, abs=0.05)
