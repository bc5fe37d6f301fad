"""Models that name several inputs, or raw text."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from bench.core.errors import UserError
from bench.core.model import ModelCard
from bench.learn.contracts import Breach, Planted, Subject, checks, planted
from bench.learn.neural import NeuralModel, graphs
from bench.models.prevalence import Prevalence
from tests.learn.neural.fake_gpu import BUCKETED, Recorder
from tests.learn.neural.made import Words, fitted, made, path_remarks


class Sums(nn.Module):
    """Linear in each token, so that a token's weight is known."""

    def __init__(self, shape):
        super().__init__()
        self.words = nn.Embedding(shape.vocabularies["words"], shape.labels)
        self.vectors = nn.Linear(shape.width, shape.labels, bias=False)

    def forward(self, batch):
        words, encoder = batch.inputs["words"], batch.inputs["encoder"]
        return batch.last_step(words.bag(self.words) + self.vectors(encoder.sum(encoder.vectors)))


class Both(NeuralModel):
    card = ModelCard(name="both", inputs=("words", "encoder"))

    def build(self, shape):
        return Sums(shape)


def test_each_input_has_its_own_tokens_and_part_in_the_explanation(cache):
    data = planted(Both.card.inputs, cache, Planted(train=60, valid=10, test=10, irregular=True))
    model, test = fitted(Both, data.train, data.valid), data.test.unlabelled()
    steps, network = test.steps, model.network
    assert model.shape.vocabulary == len(steps.words.vocabulary) != model.shape.vocabularies["encoder"]
    with torch.no_grad():
        expected = [
            network.words.weight[steps.words.ids[steps.words.positions(last)].astype(int)].sum()
            + network.vectors(torch.tensor(steps.encoded.vectors(last)).float()).sum()
            for last in test.last[:, None]
        ]
    np.testing.assert_allclose(model.predict(test)[:, 0], expected, atol=1e-4)
    np.testing.assert_allclose([one.steps.sum() for one in model.explain(test, 0)], expected, atol=1e-4)


@pytest.mark.parametrize("end_to_end", [False, True])
def test_several_inputs_train_alike_in_buckets(end_to_end, monkeypatch):
    monkeypatch.setattr(graphs, "Recorder", Recorder)
    train = made(30, end_to_end=end_to_end)
    plain, bucketed = (fitted(Both, train, train, device) for device in (None, BUCKETED))
    assert end_to_end or path_remarks(bucketed) == []
    np.testing.assert_allclose(bucketed.predict(train), plain.predict(train), atol=1e-4)


class Reader(Prevalence):
    card = ModelCard(name="reader", inputs=("text",), seeded=False)
    ahead = 0

    def predict(self, examples):
        text, steps = examples.steps.text, (examples.last + self.ahead) % len(examples.steps.hours)
        return super().predict(examples) + np.array([["sepsis" in text[step]] for step in steps])


def test_the_contract_suite_covers_raw_text(cache):
    assert checks.learns_a_word_in_the_last_note(Subject(Reader, cache)) == "AUROC 1.000"
    assert checks.ignores_later_notes(Subject(Reader, cache))
    with pytest.raises(Breach, match="later notes"):
        checks.ignores_later_notes(Subject(type("Ahead", (Reader,), {"ahead": 1}), cache))


def test_a_network_cannot_be_given_raw_text(cache):
    data = planted(["text"], cache, Planted(train=2, valid=1, test=1))
    with pytest.raises(UserError, match="'text', which has no tokens"):
        fitted(type("Raw", (Words,), {"card": replace(Words.card, inputs=("text",))}), data.train, data.valid)
