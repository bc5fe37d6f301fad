"""The GPU's paths, as far as a CPU can run them: buckets, the bookkeeping of graphs, and bf16."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from torch import nn

from bench.core import registry
from bench.core.errors import TrainingError
from bench.core.model import FitContext
from bench.learn.neural import NeuralModel, Phase, Update, graphs
from bench.learn.neural import model as models
from bench.learn.neural.buckets import bucket
from bench.learn.neural.device import Device
from bench.models.bilstm import BiLstm
from bench.models.cantrip import Cantrip
from bench.models.dspcr import Dspcr
from tests.learn.neural.fake_gpu import BUCKETED, Recorder
from tests.learn.neural.made import SHAPE, Bag, Vectors, Words, batch_of, fitted, loader_of, made, path_remarks

MODELS = [Cantrip, BiLstm, Dspcr]
BUILT_IN = {name: entry.load() for name, entry in registry.MODELS.built_in().items()}
NEURAL = {name: kind for name, kind in BUILT_IN.items() if issubclass(kind, NeuralModel)}
STEADY = {"dropout": 0.0, "observation_dropout": 0.0}


@pytest.fixture(autouse=True)
def recorder(monkeypatch):
    monkeypatch.setattr(graphs, "Recorder", Recorder)
    monkeypatch.setattr(Recorder, "replays", 0)
    monkeypatch.setattr(torch, "randn_like", torch.zeros_like)  # Noise would differ with the shape.


def with_loss(loss):
    def phases(network):
        return [Phase([Update(network.parameters(), lambda batch: loss(network(batch), batch))])]

    return type("Odd", (Words,), {"phases": staticmethod(phases)})


@pytest.mark.parametrize("kind", MODELS)
def test_a_bucket_changes_no_loss_gradient_or_statistic(kind):
    model, results = kind(kind.defaults("quick") | STEADY, FitContext()), []
    for bucketed in (False, True):
        torch.manual_seed(0)
        network = model.build(SHAPE)
        if kind is Dspcr:
            nn.init.normal_(network.centres.vectors)
        loss = model.phases(network)[-1].updates[0].loss(batch_of(made(), kind.card.inputs[0], bucketed))
        results.append((loss, torch.autograd.grad(loss, list(network.parameters())), list(network.buffers())))
    torch.testing.assert_close(*results, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("kind", [*MODELS, Vectors])
def test_replayed_buckets_train_as_the_plain_loop_does(kind, monkeypatch):
    settings = STEADY | {"learning_rate": 1e-4, "layers": 2}
    plain = fitted(kind, made(20), **settings)
    monkeypatch.setattr(Device, "spare_bytes", lambda self: 1 << 20)
    replayed = fitted(kind, made(20), device=BUCKETED, **settings)
    assert Recorder.replays > 0 and path_remarks(replayed) == []
    assert_allclose([e["train_loss"] for e in replayed.curve], [e["train_loss"] for e in plain.curve], rtol=1e-3)
    assert_allclose(replayed.predict(made(seed=2)), plain.predict(made(seed=2)), atol=2e-3)


class Normalised(Bag):
    def __init__(self, shape):
        super().__init__(shape)
        self.head = nn.Sequential(nn.BatchNorm1d(8), self.head)


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        (with_loss(lambda logits, batch: (logits - batch.labels).square().mean()), "padding would reach"),
        (type("Normalised", (Words,), {"build": staticmethod(Normalised)}), "padding would reach"),
        (with_loss(lambda logits, batch: batch.cross_entropy(logits) * batch.share.sum().item()), "waits for a value"),
    ],
)
def test_a_model_that_cannot_be_captured_runs_eagerly_and_says_so(kind, reason):
    model = fitted(kind, device=BUCKETED)
    (remark,) = path_remarks(model)
    assert reason in remark and Recorder.replays == 0
    assert_allclose(model.predict(made()), fitted(kind).predict(made()), atol=1e-5)


def test_a_failed_capture_loses_no_batch(monkeypatch):
    def record(self, work):
        raise RuntimeError("operation not permitted when stream is capturing")

    monkeypatch.setattr(Recorder, "record", record)
    model = fitted(Words, device=BUCKETED)
    assert path_remarks(model) == ["Trained without CUDA graphs: an update could not be captured."]
    assert_allclose(model.predict(made()), fitted(Words).predict(made()), atol=1e-5)


def test_shapes_past_the_limit_run_eagerly(monkeypatch):
    monkeypatch.setattr(graphs, "MOST_GRAPHS", 1)
    model = fitted(Words, made(30), device=BUCKETED)
    assert "beyond the first 1 shapes" in path_remarks(model)[0]
    assert_allclose(model.predict(made()), fitted(Words, made(30)).predict(made()), atol=1e-5)


def test_waiting_once_as_a_compiler_does_costs_no_graph():
    calls = iter(range(1 << 20))

    def loss(logits, batch):
        waits = torch.is_grad_enabled() and not next(calls)
        return batch.cross_entropy(logits) * (batch.share.sum().item() if waits else 1)

    assert (
        path_remarks(fitted(with_loss(loss), device=BUCKETED, batch_size=100, epochs=3)) == [] and Recorder.replays == 1
    )


def test_without_memory_for_vectors_or_graphs_it_trains_all_the_same(monkeypatch):
    def full(*given):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Device, "spare_bytes", lambda self: 1 << 20)
    monkeypatch.setattr(models, "ResidentVectors", full)
    monkeypatch.setattr(Recorder, "record", full)
    model = fitted(Vectors, device=BUCKETED, epochs=4)
    assert path_remarks(model) == ["Trained without CUDA graphs: the GPU ran out of memory."]
    assert_allclose(model.predict(made()), fitted(Vectors, epochs=4).predict(made()), atol=1e-5)


@pytest.mark.parametrize(("error", "raised"), [(torch.OutOfMemoryError, TrainingError), (KeyError, KeyError)])
def test_what_fails_on_every_path_is_raised(error, raised):
    def loss(logits, batch):
        if torch.is_grad_enabled():
            raise error()
        return batch.cross_entropy(logits)

    with pytest.raises(raised):
        fitted(with_loss(loss), device=BUCKETED)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("bucketed", [False, True])
def test_mixed_precision_stays_near_full_precision(kind, bucketed):
    settings = STEADY | {"learning_rate": 1e-4}
    mixed, full = fitted(kind, device={"mixed": True, "bucketed": bucketed}, **settings), fitted(kind, **settings)
    assert mixed.curve[0]["train_loss"] != full.curve[0]["train_loss"]
    assert mixed.curve[0]["train_loss"] == pytest.approx(full.curve[0]["train_loss"], rel=0.02)


@pytest.mark.parametrize("name", [name for name in NEURAL if name not in {kind.card.name for kind in MODELS}])
def test_every_other_neural_model_can_be_captured(name, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)  # Layers leave a CPU's short cuts.
    assert path_remarks(fitted(NEURAL[name], device=BUCKETED, batch_size=100, epochs=9, patience=0)) == []
    assert Recorder.replays > 0


@given(st.integers(1, 40), st.integers(0, 500))
def test_a_fine_bucket_adds_under_an_eighth_to_the_tokens(patients, tokens):
    loader = loader_of(made(patients, tokens=tokens))
    arrays = loader.arrays(np.arange(len(loader.examples)))
    padded = bucket(arrays, len(loader.examples), fine=True)
    assert (
        len(arrays["encoder.ids"])
        <= len(padded["encoder.ids"])
        == padded["encoder.offsets"][-1]
        < 1.125 * len(arrays["encoder.ids"])
    )
