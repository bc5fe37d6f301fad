"""Every neural model on a stand-in for a GPU, where a tensor left on the CPU is an error."""

import numpy as np
import pytest
import torch
from torch import nn

from bench.core.model import FitContext
from bench.learn.contracts import Planted, tiny_encoder
from bench.learn.neural import graphs
from bench.learn.neural.device import Device
from tests.learn.features.cohorts import featurise
from tests.learn.neural.fake_gpu import BUCKETED, Recorder, flash_kernels
from tests.learn.neural.made import Bag, Vectors, Words, fitted, made, path_remarks
from tests.learn.neural.other_device import other_device
from tests.learn.neural.test_graphs import NEURAL, STEADY
from tests.learn.neural.test_packed import encoder_of, examples_for

pytestmark = pytest.mark.filterwarnings("ignore:.*copying from a non-meta parameter")
FAST = BUCKETED | {"mixed": True}
SMALL = STEADY | {"epochs": 1, "layers": 1, "learning_rate": 1e-4}


@pytest.fixture(autouse=True)
def steady(monkeypatch):
    monkeypatch.setattr(torch, "randn_like", torch.zeros_like)
    monkeypatch.setattr("bench.learn.neural.explain.POINTS", 1)
    monkeypatch.setattr(graphs, "Recorder", Recorder)
    monkeypatch.setattr(Device, "spare_bytes", lambda self: 1 << 20 if self.bucketed else 0)


def life_of(kind, examples, folder):
    """Its logits after it is trained, saved and loaded, and asked for clusters and explanations."""
    model = fitted(kind, examples, examples, **SMALL)
    assert path_remarks(model) == []
    model.save(folder)
    loaded = kind(model.settings, FitContext())
    loaded.load(folder, examples.unlabelled())
    loaded.clusters(examples.unlabelled())
    assert loaded.explain(examples.unlabelled(), 0)
    return loaded.predict(examples.unlabelled())


@pytest.mark.parametrize(("name", "fast"), [*((name, FAST) for name in NEURAL), ("cantrip", {}), ("dspcr", {})])
def test_a_model_keeps_its_tensors_on_the_device(name, fast, tmp_path):
    examples = made(3, steps=3)
    with other_device(**fast):
        found = life_of(NEURAL[name], examples, tmp_path)
    np.testing.assert_allclose(found, life_of(NEURAL[name], examples, tmp_path), atol=0.1 if fast else 2e-3)


@pytest.mark.parametrize(("family", "fast"), [("bert", {}), ("roberta", BUCKETED), ("modernbert", BUCKETED)])
def test_so_does_an_encoder_that_is_trained_with_it(family, fast, tmp_path, monkeypatch):
    monkeypatch.setattr(nn.Module, "compile", lambda *args, **options: None)
    examples = examples_for(encoder_of(family), 2, tokens=50, steps=2)
    with other_device(**fast), flash_kernels():
        found = life_of(Vectors, examples, tmp_path)
    np.testing.assert_allclose(found, life_of(Vectors, examples, tmp_path), atol=5e-3, rtol=5e-3)


@pytest.mark.parametrize("mode", ["frozen", "staged"])
def test_and_an_encoder_whose_vectors_are_stored(mode, cache):
    cohort, options = Planted(train=2, valid=1, test=1, steps=1).cohort(cache), {"encoder": tiny_encoder(cache)}
    with other_device():
        encoded = featurise("encoder", cohort, cache, encoder_mode=mode, device="meta", **options)[0]
    assert len(encoded.table) == len(encoded.tokens.ids) and encoded.table.std() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("slip", "message"),
    [(lambda x: x + torch.zeros(2), "two devices"), (lambda x: x + x.detach().numpy().sum(), "numpy")],
)
def test_the_stand_in_catches_a_tensor_on_the_wrong_device(slip, message):
    network = type("Slipping", (Bag,), {"forward": lambda self, batch: slip(Bag.forward(self, batch))})
    with other_device(), pytest.raises((RuntimeError, TypeError), match=message):
        fitted(type("Careless", (Words,), {"build": staticmethod(network)}))
