"""Each check must catch the fault that it is for."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from bench.core.model import Explanation, ModelCard
from bench.learn.contracts import Breach, Subject, checks
from bench.models.lr import LogisticRegression
from bench.utils.cache import Cache


class Deaf(LogisticRegression):
    def predict(self, examples):
        return np.zeros_like(super().predict(examples))


class Forgetful(LogisticRegression):
    card = ModelCard(name="forgetful", inputs=("observations",), history=True)


class Clairvoyant(LogisticRegression):
    def predict(self, examples):
        following = np.minimum(examples.stop, len(examples.steps.hours) - 1)
        return super().predict(examples) + 0.01 * examples.steps.observations.lengths(following)[:, None]


class Padded(LogisticRegression):
    def predict(self, examples):
        return super().predict(examples) + 0.001 * (examples.stop - examples.start).max()


class Gregarious(LogisticRegression):
    def predict(self, examples):
        logits = super().predict(examples)
        return logits - logits.mean(0)


class Unseeded(LogisticRegression):
    def fit(self, train, valid):
        super().fit(train, valid)
        self.state["bias"] += 0.1 * self.context.seed


class Amnesic(LogisticRegression):
    def load(self, folder, examples):
        super().load(folder, examples)
        self.state["bias"] = 0


class Pickling(LogisticRegression):
    def save(self, folder):
        (folder / "model.bin").write_bytes(pickle.dumps(self.state))


class Squeezing(LogisticRegression):
    def predict(self, examples):
        return super().predict(examples).squeeze()


class Dividing(LogisticRegression):
    def predict(self, examples):
        with np.errstate(divide="ignore"):
            return super().predict(examples) / examples.steps.observations.lengths(examples.last)[:, None]


class Terse(LogisticRegression):
    def explain(self, examples, label):
        return [Explanation(np.ones(1), [{}]) for _ in range(len(examples))]


class Unweighted(LogisticRegression):
    def fit(self, train, valid):
        super().fit(replace(train, label_weights=np.sign(train.label_weights)), valid)


class Credulous(LogisticRegression):
    def fit(self, train, valid):
        super().fit(replace(train, label_weights=train.label_weights + 0.1), valid)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("checks"))


@pytest.mark.parametrize(
    ("model_class", "check", "message"),
    [
        (Deaf, checks.learns_a_word_in_the_last_note, "0.500, below 0.85"),
        (Forgetful, checks.learns_a_word_in_the_first_note, "below 0.9"),
        (Clairvoyant, checks.ignores_later_notes, "later notes"),
        (Padded, checks.ignores_padding, "padding"),
        (Gregarious, checks.ignores_the_rest_of_the_batch, "rest of the batch"),
        (Unseeded, checks.repeats_with_the_same_seed, "seeded=False"),
        (Unweighted, checks.reads_label_weights, "gained weight"),
        (Credulous, checks.reads_label_weights, "unknown labels"),
        (Amnesic, checks.survives_save_and_load, "`load`"),
        (Pickling, checks.survives_save_and_load, "pickle"),
        (Squeezing, checks.handles_any_shape_of_data, "shape"),
        (Dividing, checks.handles_any_shape_of_data, "infinite"),
        (Terse, checks.explains_and_clusters_each_example, "each step"),
    ],
)
def test_a_faulty_model_is_caught(model_class, check, message, cache):
    with pytest.raises(Breach, match=message):
        check(Subject(model_class, cache))


def test_a_model_that_knows_the_answers_is_caught(cache):
    subject = Subject(LogisticRegression, cache)
    subject.logits = subject.irregular.test.y.astype(np.float32)
    with pytest.raises(Breach, match="nothing predicts"):
        checks.scores_at_chance_on_independent_labels(subject)
