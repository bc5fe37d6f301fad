"""The training loop beside plain PyTorch, on the CPU and, where there is one, on a GPU. Inputs are random.

pytest tests/benchmarks/test_training.py -s
"""

from dataclasses import replace
from time import perf_counter, process_time

import numpy as np
import pytest
import torch
from torch import nn

from bench.core.model import FitContext
from bench.core.registry import MODELS
from bench.learn.neural import NeuralModel
from bench.models.cantrip import Cantrip
from bench.models.layers.pooling import AttentivePooling
from tests.learn.neural.made import Encoded, Vectors, batch_of, made

BATCH = 32
GPU = torch.cuda.is_available()
on_a_gpu = pytest.mark.skipif(not GPU, reason="there is no GPU")


def seconds(work, device="cpu"):
    """Processor time on a CPU; on a GPU, the time until it has finished."""
    clock = process_time if device == "cpu" else lambda: torch.cuda.synchronize() or perf_counter()
    began = clock()
    work()
    return clock() - began


def compare(benchmark, ours, peer, count, unit):
    """`ours` and `peer` return the seconds that they take for `count` units."""
    slow, fast = peer(), benchmark.pedantic(ours, rounds=1)
    benchmark.extra_info["times_faster"] = slow / fast
    print(f"\n{count / fast:,.0f} {unit} a second against {count / slow:,.0f}: {slow / fast:.1f} times as fast")


def epoch_seconds(kind, train, device="cpu", epochs=1, graphs=True, **settings):
    """One epoch in steady state: a longer fit less a shorter one, so that set-up and capture do not count."""

    def fit(count):
        given = kind.defaults("full") | {"batch_size": BATCH, "epochs": count, "patience": 0} | settings
        model = kind(given, FitContext(device=device))
        model.device = replace(model.device, bucketed=model.device.bucketed and graphs)
        taken = seconds(lambda: model.fit(train, train.take(np.arange(0))), device)
        assert not (graphs and any("CUDA graphs" in remark for remark in model.remarks))
        return taken, len(model.curve)

    fit(1)
    (short, few), (long, many) = fit(epochs), fit(2 * epochs)
    return (long - short) / (many - few)


def admissions(count, **sizes):
    """One example a timeline, of up to seven steps."""
    examples = made(count, steps=7, **sizes)
    return examples.take(np.flatnonzero(np.append(np.diff(examples.start) > 0, True)))


class PlainCantrip(nn.Module):
    """CANTRIP as it is usually written: binary vectors, and every chronology padded to seven snapshots."""

    def __init__(self, vocabulary, width=200, hidden=100):
        super().__init__()
        self.first = nn.Linear(vocabulary, width)
        self.highway = nn.ModuleList(
            nn.Sequential(nn.Linear(width, 2 * width), nn.BatchNorm1d(2 * width)) for _ in range(10)
        )
        self.content, self.gates = nn.Linear(width + 32, hidden), nn.Linear(width + 32 + hidden, 2 * hidden)
        self.risk = nn.Linear(hidden, 2)

    def forward(self, snapshots, times):
        e = self.first(snapshots)
        for layer in self.highway:
            h, t = layer(e).chunk(2, -1)
            e = torch.lerp(e, nn.functional.gelu(h), t.sigmoid())
        c = e.new_zeros(len(times), self.content.out_features)
        for x in torch.cat([e.view(len(times), 7, -1), times], -1).unbind(1):
            i, f = self.gates(torch.cat([x, c.tanh()], -1)).sigmoid().chunk(2, -1)
            c = i * self.content(x) + f * c
        return self.risk(c.tanh())


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=on_a_gpu)])
def test_cantrip_against_plain_pytorch(benchmark, device):
    """20,000 observations, about 200 in a snapshot, at the full profile's sizes."""
    batches, epochs = (8, 1) if device == "cpu" else (200, 3)
    train = admissions(batches * BATCH, tokens=400, vocabulary=20_000)
    network = PlainCantrip(20_000).to(device)
    optimiser = torch.optim.AdamW(network.parameters())
    ids, times = torch.randint(20_000, (BATCH * 7, 200), device=device), torch.randn(BATCH, 7, 32, device=device)
    labels = torch.rand(BATCH, 2, device=device).round()

    def plain(count):
        for _ in range(count):
            logits = network(torch.zeros(BATCH * 7, 20_000, device=device).scatter_(1, ids, 1.0), times)
            nn.functional.binary_cross_entropy_with_logits(logits, labels).backward()
            optimiser.step()
            optimiser.zero_grad()

    plain(2)
    compare(
        benchmark,
        lambda: epoch_seconds(Cantrip, train, device, epochs),
        lambda: seconds(lambda: plain(batches), device),
        len(train),
        "examples",
    )


def test_attentive_pooling_against_the_padded_matrix(benchmark):
    """Forward and backward for 32 notes of up to 1,000 tokens, at the quick profile's sizes."""
    tokens = batch_of(made(BATCH, steps=1, tokens=1000, width=128)).tokens
    layer = AttentivePooling(128, 8, 32)
    vectors, mask = tokens.padded(tokens.vectors)

    def plain():
        f1, f2 = layer.f1_f2(vectors).chunk(2, -1)
        peaks = (f1 @ f2.mT / 128**0.5).masked_fill(~mask[:, None], -torch.inf).max(2).values
        return (peaks.masked_fill(~mask, -torch.inf).softmax(1)[..., None] * layer.f3(vectors)).sum(1)

    def best(forward):
        return lambda: min(seconds(lambda: forward().sum().backward()) for _ in range(3))

    torch.testing.assert_close(layer(tokens), plain(), atol=1e-5, rtol=1e-4)
    compare(benchmark, best(lambda: layer(tokens)), best(plain), BATCH, "notes")


@on_a_gpu
@pytest.mark.parametrize("name", MODELS.built_in())
def test_graphs_against_the_eager_loop(benchmark, name):
    kind = MODELS.find(name).load()
    if not issubclass(kind, NeuralModel):
        pytest.skip("it is no neural model")
    train = admissions(100 * BATCH, tokens=400, vocabulary=20_000, width=768)
    compare(
        benchmark,
        lambda: epoch_seconds(kind, train, "cuda", 4),
        lambda: epoch_seconds(kind, train, "cuda", 4, graphs=False),
        len(train),
        "examples",
    )


@on_a_gpu
def test_fine_tuning_against_batches_grouped_by_length(benchmark):
    """BERT-base with random weights. The peer has bf16, SDPA and fused Adam."""
    from transformers import BertConfig, BertModel

    from bench.learn.encoders.network import Chunked

    def bert():
        return BertModel(BertConfig(vocab_size=28996), add_pooling_layer=False)

    class Bert(Encoded):
        def trainable(self):
            return Chunked(bert(), 512)

    train = made(40 * BATCH, steps=1, tokens=511, vocabulary=28996, width=768)
    encoded = Bert(train.steps.encoded.tokens, train.steps.encoded.table, end_to_end=True)
    train = replace(train, steps=replace(train.steps, inputs={"encoder": encoded}))
    network = bert().cuda().train()
    optimiser = torch.optim.Adam(network.parameters(), 1e-5, fused=True)
    lengths = torch.tensor(np.sort(encoded.tokens.lengths(train.last)))
    masks = [(torch.arange(part.max()) < part[:, None]).cuda() for part in lengths.split(BATCH)]

    def plain():
        for mask in masks:
            with torch.autocast("cuda", torch.bfloat16):
                hidden = network(torch.randint(28996, mask.shape, device="cuda"), mask).last_hidden_state
            hidden[:, 0].float().square().mean().backward()
            optimiser.step()
            optimiser.zero_grad()

    plain()
    compare(
        benchmark,
        lambda: epoch_seconds(Vectors, train, "cuda", 3, graphs=False),
        lambda: seconds(plain, "cuda"),
        len(train),
        "notes",
    )
