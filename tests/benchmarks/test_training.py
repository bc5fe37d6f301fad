"""The training loop beside plain PyTorch, on the CPU. Inputs are random.

pytest tests/benchmarks/test_training.py -s
"""

from time import process_time

import numpy as np
import torch
from torch import nn

from bench.core.model import FitContext
from bench.models.cantrip import Cantrip
from bench.models.layers.pooling import AttentivePooling
from tests.learn.neural.made import batch_of, made

BATCH = 32


def seconds(work):
    began = process_time()
    work()
    return process_time() - began


def compare(benchmark, ours, peer, count, unit):
    """`ours` and `peer` return the seconds that they take for `count` units."""
    slow, fast = peer(), benchmark.pedantic(ours, rounds=1)
    benchmark.extra_info["times_faster"] = slow / fast
    print(f"\n{count / fast:,.0f} {unit} a second against {count / slow:,.0f}: {slow / fast:.1f} times as fast")


def epoch_seconds(kind, train):
    """One epoch in steady state: a longer fit less a shorter one, so that set-up does not count."""

    def fit(epochs):
        model = kind(kind.defaults("full") | {"batch_size": BATCH, "epochs": epochs, "patience": 0}, FitContext())
        return seconds(lambda: model.fit(train, train.take(np.arange(0))))

    fit(1)
    return fit(2) - fit(1)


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


def test_cantrip_against_plain_pytorch(benchmark):
    """20,000 observations, about 200 in a snapshot, at the full profile's sizes."""
    batches = 8
    train = admissions(batches * BATCH, tokens=400, vocabulary=20_000)
    network = PlainCantrip(20_000)
    optimiser = torch.optim.AdamW(network.parameters())
    ids, times = torch.randint(20_000, (BATCH * 7, 200)), torch.randn(BATCH, 7, 32)
    labels = torch.rand(BATCH, 2).round()

    def plain(count):
        for _ in range(count):
            logits = network(torch.zeros(BATCH * 7, 20_000).scatter_(1, ids, 1.0), times)
            nn.functional.binary_cross_entropy_with_logits(logits, labels).backward()
            optimiser.step()
            optimiser.zero_grad()

    plain(2)
    compare(
        benchmark,
        lambda: epoch_seconds(Cantrip, train),
        lambda: seconds(lambda: plain(batches)),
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
