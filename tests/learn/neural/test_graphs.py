"""The GPU's paths, as far as a CPU can run them: buckets, the bookkeeping of graphs, and bf16."""

import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from bench.core.model import FitContext
from bench.learn.neural import Phase, Update, graphs
from bench.learn.neural.device import Device
from bench.models.bilstm import BiLstm
from bench.models.cantrip import Cantrip
from bench.models.dspcr import Dspcr
from tests.learn.neural.made import SHAPE, Bag, Vectors, Words, batch_of, fitted, made

MODELS = [Cantrip, BiLstm, Dspcr]
BUCKETED = {"bucketed": True}
STEADY = {"dropout": 0.0, "observation_dropout": 0.0}
WAITING = {"_local_scalar_dense", "nonzero", "masked_select", "_unique2", "repeat_interleave", "equal", "lift_fresh"}
"""Operations that, on a GPU, wait for a value or copy one from the host."""


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.seen.add(operation.overloadpacket.__name__)
        return operation(*args, **(kwargs or {}))


class Recorder:
    """Stands in for the GPU. A replay does the work again, on whatever the captured tensors now hold."""

    replays = 0

    def rehearse(self, work):
        with Operations() as operations:
            loss = work()
        return loss, not WAITING & operations.seen

    def record(self, work):
        loss = torch.zeros(())

        def replay():
            Recorder.replays += 1
            loss.copy_(work())

        return loss, replay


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
    assert Recorder.replays > 0 and replayed.remarks == []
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
    (remark,) = model.remarks
    assert reason in remark and Recorder.replays == 0
    assert_allclose(model.predict(made()), fitted(kind).predict(made()), atol=1e-5)


def test_a_failed_capture_loses_no_batch(monkeypatch):
    def record(self, work):
        raise RuntimeError("operation not permitted when stream is capturing")

    monkeypatch.setattr(Recorder, "record", record)
    model = fitted(Words, device=BUCKETED)
    assert model.remarks == ["Trained without CUDA graphs: an update could not be captured."]
    assert_allclose(model.predict(made()), fitted(Words).predict(made()), atol=1e-5)


def test_shapes_past_the_limit_run_eagerly(monkeypatch):
    monkeypatch.setattr(graphs, "MOST_GRAPHS", 1)
    model = fitted(Words, made(30), device=BUCKETED)
    assert "beyond the first 1 shapes" in model.remarks[0]
    assert_allclose(model.predict(made()), fitted(Words, made(30)).predict(made()), atol=1e-5)


def test_an_encoder_that_is_trained_is_not_captured():
    train = made(end_to_end=True)
    assert "encoder is trained" in fitted(Vectors, train, train, device=BUCKETED).remarks[0]


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("bucketed", [False, True])
def test_mixed_precision_stays_near_full_precision(kind, bucketed):
    settings = STEADY | {"learning_rate": 1e-4}
    mixed, full = fitted(kind, device={"mixed": True, "bucketed": bucketed}, **settings), fitted(kind, **settings)
    assert mixed.curve[0]["train_loss"] != full.curve[0]["train_loss"]
    assert mixed.curve[0]["train_loss"] == pytest.approx(full.curve[0]["train_loss"], rel=0.02)
