"""What holds for each of the DSPCR paper's neural baselines, beyond the contract of any model."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from bench.core.model import FitContext
from bench.core.registry import MODELS
from bench.harness.training.search import propose
from tests.learn.neural.made import fitted, made
from tests.models.reference import batch_for, randomised

WORDS = ["caml", "caml-concare", "retain", "dipole"]
CLUSTERING = ["deep-kmeans", "camelot"]
ENCODER = [*(f"bert-{name}" for name in WORDS), *CLUSTERING]


def kind_of(name):
    return MODELS.find(name).load()


@pytest.mark.parametrize("name", WORDS + ENCODER)
def test_a_buckets_padding_changes_no_loss_or_gradient(name):
    """A bucketed batch also takes a GPU's paths."""
    model = randomised(kind_of(name))
    for update in (update for phase in model.phases(model.network) for update in phase.updates):
        parameters = list(update.parameters)
        losses = [update.loss(batch_for(model, bucketed)) for bucketed in (False, True)]
        plain, padded = ((loss, torch.autograd.grad(loss, parameters, materialize_grads=True)) for loss in losses)
        torch.testing.assert_close(plain, padded)


@pytest.mark.parametrize("name", WORDS + ENCODER)
def test_it_trains_in_mixed_precision_and_the_telling_word_explains_it(name):
    examples = made(60)
    model = fitted(kind_of(name), examples, device={"mixed": True}, epochs=6, batch_size=32, learning_rate=2e-2)
    found = model.explain(examples.take(np.flatnonzero(examples.y[:, 0])[:9]), 0)
    assert sum(max(one.terms[-1], key=one.terms[-1].get) == "w0" for one in found) >= 7


@pytest.mark.parametrize("name", WORDS + ENCODER)
@pytest.mark.parametrize("profile", ["quick", "full"])
def test_a_random_draw_of_the_search_space_trains(name, profile):
    kind = kind_of(name)
    settings = kind.defaults(profile) | propose(kind.space, profile, []) | {"epochs": 1}
    model, examples = kind(settings, FitContext()), made(4)
    model.fit(examples, examples)
    assert np.isfinite(model.predict(examples)).all()


@pytest.mark.parametrize("name", WORDS)
def test_a_batch_without_any_word_trains(name):
    examples = made(tokens=0)
    assert np.isfinite(fitted(kind_of(name), examples).predict(examples)).all()


@pytest.mark.parametrize("name", ENCODER)
def test_an_encoder_learns_end_to_end(name):
    examples = made(end_to_end=True)
    model = fitted(kind_of(name), examples, examples, epochs=1)
    assert not np.array_equal(model.encoder.table.detach(), examples.steps.encoded.table)


@pytest.mark.parametrize("name", CLUSTERING)
def test_clusters_stay_in_use_when_the_labels_are_noise(name):
    train, valid = (made(40, seed) for seed in range(2))
    train, valid = (replace(each, labels=each.y[:, 1:]) for each in (train, valid))
    model = fitted(kind_of(name), train, valid, epochs=6, batch_size=16)
    assert np.bincount(model.clusters(valid).assignment).max() < 0.8 * len(valid)
