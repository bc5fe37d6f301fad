import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bench.core.model import FitContext
from bench.learn.contracts import Planted, planted
from bench.learn.neural import Phase, Update, trainable
from bench.learn.neural.loader import BatchLoader, TokenInput
from bench.models.dspcr import Dspcr
from tests.learn.neural.made import CPU, Vectors, fitted, made

TRAIN = made(end_to_end=True)


def moved(model):
    return np.abs(model.encoder.table.detach().numpy() - TRAIN.steps.encoded.table).max()


def test_the_encoder_learns_at_its_own_rate():
    """Adam's first step moves each weight by the rate."""
    model = fitted(Vectors, TRAIN, TRAIN, epochs=1, batch_size=1000, learning_rate=0.5, encoder_learning_rate=0.01)
    assert moved(model) == pytest.approx(0.01, rel=1e-3)


def test_an_update_that_stops_the_gradient_leaves_the_encoder_alone():
    class HeadOnly(Vectors):
        def phases(self, network):
            def loss(batch):
                with torch.no_grad():
                    z = network.encode(batch)
                return batch.cross_entropy(network.head(z))

            return [Phase([Update(network.head.parameters(), loss)])]

    assert moved(fitted(HeadOnly, TRAIN, TRAIN)) == 0


def test_each_update_sees_the_encoder_as_the_last_one_left_it():
    seen = []

    class Twice(Vectors):
        def phases(self, network):
            def loss(batch):
                seen.append(batch.tokens.vectors.detach())
                return batch.cross_entropy(network(batch))

            return [Phase([Update(network.parameters(), loss), Update(network.parameters(), loss)])]

    fitted(Twice, TRAIN, TRAIN, epochs=1, batch_size=1000)
    assert seen[0].shape == seen[1].shape and not torch.equal(*seen)


def test_the_trained_encoder_is_saved(tmp_path):
    model, loaded = fitted(Vectors, TRAIN, TRAIN, encoder_learning_rate=0.1), Vectors({}, FitContext())
    model.save(tmp_path)
    loaded.load(tmp_path, TRAIN.unlabelled())
    assert moved(loaded) > 0.05
    assert_array_equal(loaded.predict(TRAIN), model.predict(TRAIN))


@pytest.mark.parametrize("kept_tokens", [0, 1 << 20])
def test_groups_and_recomputation_give_the_vectors_and_gradients_of_single_steps(monkeypatch, kept_tokens):
    monkeypatch.setattr(trainable, "KEPT_TOKENS", kept_tokens)
    encoded = TRAIN.steps.encoded
    encoder = encoded.trainable()
    source = trainable.TrainableEncoder(encoder, CPU)
    source.learning = True
    loader = BatchLoader(TRAIN, {"encoder": TokenInput(encoded.tokens, source)}, CPU)
    tokens = loader.batch(loader.put(loader.arrays(np.arange(len(TRAIN))))).tokens
    steps = tokens.ids.split(tokens.lengths.tolist())
    alone = torch.cat([encoder(ids[None], torch.ones(1, len(ids), dtype=torch.bool))[0] for ids in steps])
    torch.testing.assert_close(tokens.vectors, alone)
    ours, theirs = (torch.autograd.grad(each.sin().sum(), encoder.table) for each in (tokens.vectors, alone))
    torch.testing.assert_close(ours, theirs)


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=60))
def test_groups_hold_each_step_once_with_little_padding(lengths):
    lengths = np.array(lengths)
    groups = trainable.length_groups(lengths, 0, trainable.GROUP_TOKENS)
    assert sorted(np.concatenate(groups)) == list(range(len(lengths)))
    for group in groups:
        assert lengths[group].min() >= 0.75 * lengths[group[0]] == 0.75 * lengths[group].max()
        assert len(group) * lengths[group[0]] <= trainable.GROUP_TOKENS


def test_dspcr_trains_a_real_encoder_without_knowing(cache):
    data = planted(["encoder"], cache, Planted(train=16, valid=8, test=8, steps=2), encoder_mode="end-to-end")
    model, fresh = fitted(Dspcr, data.train, data.valid), data.train.steps.encoded.trainable()
    pairs = zip(model.encoder.parameters(), fresh.parameters(), strict=True)
    assert np.mean([not torch.equal(*pair) for pair in pairs]) > 0.9
    alone = [model.predict(data.test.take(np.array([row])))[0] for row in range(len(data.test))]
    assert_allclose(alone, model.predict(data.test), atol=1e-4)
