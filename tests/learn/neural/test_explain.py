from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from bench.core.inputs import Terms
from bench.learn.neural.explain import whole_words
from bench.models.bilstm import BiLstm
from bench.models.cantrip import Cantrip
from bench.models.dspcr import Dspcr
from tests.learn.neural.made import Bag, Vectors, Words, fitted, made, numbers


def test_a_linear_models_weights_are_its_coefficients():
    model, examples = fitted(Words), made(seed=2)
    words = examples.steps.words
    coefficients = numbers(model.network.table.weight @ model.network.head.weight[1])
    for row, found in enumerate(model.explain(examples.unlabelled(), 1)):
        ids = words.ids[words.positions(examples.last[[row]])]
        expected = {f"w{i}": coefficients[i] * (ids == i).sum() for i in ids}
        earlier = examples.stop[row] - examples.start[row] - 1
        assert found.terms == [{}] * earlier + [pytest.approx(expected, abs=1e-5)]
        assert_allclose(found.steps, [0] * earlier + [sum(expected.values())], atol=1e-5)


@pytest.mark.parametrize("kind", [Cantrip, BiLstm])
def test_weights_add_up_to_the_logit_less_that_of_empty_notes(kind):
    model, examples = fitted(kind), made(seed=2)
    terms = examples.steps.observations
    empty = Terms(terms.ids[:0], np.zeros_like(terms.offsets), terms.vocabulary)
    blank = replace(examples, steps=replace(examples.steps, inputs={"observations": empty}))
    change = model.predict(examples)[:, 0] - model.predict(blank)[:, 0]
    assert_allclose([found.steps.sum() for found in model.explain(examples, 0)], change, atol=1e-4)


@pytest.mark.parametrize("kind", [Cantrip, Dspcr])
def test_the_telling_term_weighs_most(kind):
    train = made(150, steps=2, width=32)
    model = fitted(kind, train, made(seed=1, width=32), epochs=6, batch_size=16)
    found = model.explain(train.take(np.flatnonzero(train.y[:, 0])[:20]), 0)
    assert sum(max(one.terms[-1], key=one.terms[-1].get) == "w0" for one in found) >= 18


def test_a_trained_encoder_is_explained_too():
    train = made(end_to_end=True)
    model = fitted(Vectors, train, train)
    logits = model.predict(train)[:, 0] - model.network.head.bias[0].item()
    assert_allclose([found.steps.sum() for found in model.explain(train, 0)], logits, atol=1e-4)


def test_a_network_without_a_gradient_to_its_tokens_has_no_explanation():
    class Truncation(Bag):
        def encode(self, batch):
            with torch.no_grad():
                return super().encode(batch)

    assert fitted(type("Truncation", (Words,), {"build": staticmethod(Truncation)})).explain(made(), 0) is None


@pytest.mark.parametrize(
    ("pieces", "marks_starts"),
    [
        ("[CLS] renal hyper ##tension , pain [SEP]", False),
        ("<s> renal \u0120hyper tension , \u0120pain </s>", True),
        ("<s> \u2581renal \u2581hyper tension , pain </s>", True),
    ],
)
def test_pieces_join_into_words(pieces, marks_starts):
    found = whole_words([(piece, float(i)) for i, piece in enumerate(pieces.split())], marks_starts)
    assert list(found) == [("renal", 1), ("hypertension", 5), (",", 4), ("pain", 5)]
