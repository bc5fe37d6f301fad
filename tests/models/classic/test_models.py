from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from bench.core.model import FitContext
from bench.core.registry import MODELS
from bench.learn.contracts import Planted, planted
from bench.learn.features import examples_of
from bench.learn.features.matrices import named_rows
from bench.models.classic import bags
from bench.utils.cache import Cache
from tests.learn.features.cohorts import Timeline, cohort_of, featurise

NAMES = ["prevalence", "timing-only", "lr", "svm", "tfidf-lr", "w2v-svm", "w2v-xgboost", "history-xgboost", "combined"]
INPUTS = ["observations", "words", "word_vectors", "mentions", "affixes", "ngrams"]
HISTORY = ["tfidf-lr", "history-xgboost", "combined"]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("classic"))


@pytest.fixture(scope="module")
def data(cache):
    return planted(INPUTS, cache, Planted(("last", "first", "none"), train=150, valid=50, test=60, steps=3))


def fitted(name, train, valid, **settings):
    model_class = MODELS.find(name).load()
    model = model_class(model_class.defaults("quick") | settings, FitContext())
    model.fit(train, valid)
    return model


def examples(cache, timelines, inputs):
    cohort = cohort_of(cache, timelines)
    return examples_of(cohort, {name: featurise(name, cohort, cache)[0] for name in inputs})


@pytest.mark.parametrize("name", NAMES)
def test_class_weights_raise_the_risk_of_a_rare_label(name, data):
    rare = [replace(part, labels=part.y[:, 2:] * (part.patient[:, None] % 3 == 0)) for part in (data.train, data.valid)]
    plain = fitted(name, *rare).predict(data.test)
    weighted = fitted(name, *(replace(part, class_weights=True) for part in rare)).predict(data.test)
    assert weighted.mean() > plain.mean() + 0.02


@pytest.mark.parametrize("name", NAMES)
def test_a_label_that_never_occurs_is_unlikely(name, data):
    never = [replace(part, labels=np.zeros((len(part), 1), np.int8)) for part in (data.train, data.valid)]
    assert (expit(fitted(name, *never).predict(data.test)) < 0.01).all()


def test_models_train_with_no_vocabulary_at_all(cache):
    few = examples(cache, [Timeline(["fever"] * (1 + row % 2), label=row % 2) for row in range(6)], INPUTS)
    for name in NAMES:
        logits = fitted(name, few, few).predict(few)
        assert logits.shape == (6, 1) and np.isfinite(logits).all(), name


@pytest.mark.parametrize(
    ("name", "label", "step", "word"),
    [(name, 0, 2, "sepsis") for name in ("lr", "svm", *HISTORY)] + [(name, 1, 0, "anemia") for name in HISTORY],
)
def test_an_explanation_points_at_the_planted_word(name, label, step, word, data):
    positives = data.test.take(np.flatnonzero(data.test.y[:, label])[:3]).unlabelled()
    for found in fitted(name, data.train, data.valid).explain(positives, label):
        assert found.steps.argmax() == step
        assert max(found.terms[step], key=found.terms[step].get).strip("-") in word


@pytest.mark.parametrize("name", ["lr", "tfidf-lr"])
def test_a_linear_explanation_adds_up_to_the_logit(name, data):
    model, few = fitted(name, data.train, data.valid), data.test.take(np.arange(5))
    totals = [found.steps.sum() for found in model.explain(few, 1)]
    np.testing.assert_allclose(totals + model.state["bias"][1], model.predict(few)[:, 1], atol=1e-4)


@pytest.mark.parametrize("word", ["no", "if", "mi", "b12", "2019"])
@pytest.mark.parametrize("name", HISTORY)
def test_a_short_word_or_one_with_a_digit_is_learned_and_explained(name, word, cache):
    timelines = [Timeline([f"Seen today. {word * (row % 2)}"], label=row % 2) for row in range(60)]
    train = examples(cache, timelines, INPUTS)
    model = fitted(name, train, train)
    assert roc_auc_score(train.y, model.predict(train)) == 1
    (terms,) = model.explain(train.take(np.flatnonzero(train.y)[:1]), 0)[0].terms
    assert terms[word] > 0


def test_an_explanation_adds_the_columns_that_share_a_name():
    row = sparse.csr_array([[1.0, 0.0, 2.0, 4.0]])
    assert named_rows(row, ("mi", "rash", "mi", "fever")) == [{"mi": 3, "fever": 4}]


@pytest.mark.parametrize("name", HISTORY)
def test_working_in_parts_changes_nothing(name, data, monkeypatch):
    model = fitted(name, data.train, data.valid)
    whole = model.predict(data.test)
    monkeypatch.setattr(bags, "STEPS_AT_ONCE", 100)
    np.testing.assert_array_equal(model.predict(data.test), whole)
    assert np.corrcoef(fitted(name, data.train, data.valid).predict(data.test).ravel(), whole.ravel())[0, 1] > 0.99


@pytest.mark.parametrize("towards", [0, 100])
def test_a_processor_that_rounds_logarithms_otherwise_gives_the_same_risks(towards, cache, monkeypatch):
    timelines = [Timeline(["fever " * (row % 6)], label=int(row % 6 > 2)) for row in range(90)]
    train = examples(cache, timelines, INPUTS)
    model, log2 = fitted("history-xgboost", train, train), np.log2
    logits, weights = model.predict(train), [found.steps for found in model.explain(train, 0)]
    monkeypatch.setattr(np, "log2", lambda x: np.nextafter(log2(x), np.float32(towards)))
    np.testing.assert_allclose(model.predict(train), logits, atol=1e-4)
    np.testing.assert_allclose([found.steps for found in model.explain(train, 0)], weights, atol=1e-4)


@pytest.mark.parametrize("name", HISTORY)
@pytest.mark.parametrize("most_steps", [4, 30])
def test_examples_that_share_steps_get_the_risks_that_each_gets_alone(name, most_steps, data):
    stop = np.random.default_rng(0).permutation(30) + 1
    many = replace(data.test.take(stop), start=np.maximum(stop - most_steps, 0), stop=stop)
    model = fitted(name, data.train, data.valid)
    alone = np.concatenate([model.predict(many.take(row)) for row in np.arange(0, 30, 3)[:, None]])
    np.testing.assert_allclose(model.predict(many)[::3], alone, atol=1e-5)


def test_prevalence_is_the_training_rate(data):
    risks = expit(fitted("prevalence", data.train, data.valid).predict(data.test))
    np.testing.assert_allclose(risks, np.tile(data.train.y.mean(0), (len(risks), 1)), atol=0.005)


def test_timing_only_learns_from_the_window_and_not_from_words(data):
    def timed(part):
        return replace(part, window=24 + 48 * part.y[:, 2].astype(np.float32))

    logits = fitted("timing-only", timed(data.train), timed(data.valid)).predict(timed(data.test))
    assert roc_auc_score(data.test.y[:, 2], logits[:, 2]) == 1
    assert roc_auc_score(data.test.y[:, 1], logits[:, 1]) < 0.7


def test_the_rbf_kernel_learns_what_no_line_separates(cache):
    notes = ["pain", "pain, fever", "pain, cough", "pain, fever, cough"]
    train = examples(cache, [Timeline([notes[row % 4]], label=int(row % 4 in (1, 2))) for row in range(48)], INPUTS[:1])
    for kernel, separates in (("rbf", True), ("linear", False)):
        logits = fitted("svm", train, train, kernel=kernel).predict(train)
        assert np.array_equal(logits > 0, train.y) == separates


STORIES = {
    "negation": lambda sick, n: ["Fever. No cough." if sick else "Cough. No fever."],
    "history": lambda sick, n: ["History of stroke. Asthma." if sick else "History of asthma. Stroke."],
    "level": lambda sick, n: [f"Hgb {(7 if sick else 12) + n:.1f}."],
    "trend": lambda sick, n: [f"Creatinine {1 + 5 * n + change:.2f}." for change in (0, 1.5)][:: 1 if sick else -1],
    "recency": lambda sick, n: ["Rash.", "Fever.", "Pain."] if sick else ["Fever.", "Rash.", "Pain."],
    "rare word": lambda sick, n: ["".join(chr(97 + int(d)) for d in f"{n:.6f}"[2:]) + ("oma" if sick else "ist")],
}


@pytest.mark.parametrize("story", STORIES)
@pytest.mark.parametrize("name", HISTORY[1:])
def test_it_sees_what_a_bag_of_observations_cannot(name, story, cache):
    random = np.random.default_rng(0)
    timelines = [Timeline(STORIES[story](row % 2, random.random()), label=row % 2) for row in range(120)]
    train, valid, test = map(examples(cache, timelines, INPUTS[2:]).take, np.split(np.arange(120), [70, 90]))
    model = fitted(name, train, valid)
    assert roc_auc_score(test.y, model.predict(test)) == 1
    assert model.explain(test.take(np.array([1])), 0)[0].steps.sum() > 0
