"""Small examples made in memory, and small models, for the tests of the loop and of the layers."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from bench.core.examples import Examples, Steps
from bench.core.inputs import Terms
from bench.core.model import FitContext, ModelCard
from bench.learn.neural import NeuralModel, Shape
from bench.learn.neural.buckets import bucket
from bench.learn.neural.device import Device
from bench.learn.neural.loader import BatchLoader, TokenInput
from bench.learn.neural.loop import STILL_IMPROVING
from bench.learn.neural.vectors import StreamedVectors
from bench.utils.arrays import ranges

VOCABULARY, WIDTH = 30, 8
CPU = Device(torch.device("cpu"))
SHAPE = Shape(VOCABULARY, WIDTH, (0.0, 0.0))


class Encoder(nn.Module):
    """Each token's row of a table, plus a little of its step's mean row, so that padding would show."""

    def __init__(self, table):
        super().__init__()
        self.table = nn.Parameter(torch.tensor(table, dtype=torch.float32))

    def forward(self, ids, mask):
        rows = self.table[ids]
        return rows + 0.1 * (rows * mask[..., None]).sum(1, keepdim=True) / mask.sum(1)[:, None, None]


@dataclass
class Encoded:
    tokens: Terms
    table: np.ndarray
    end_to_end: bool

    @property
    def width(self):
        return self.table.shape[1]

    def vectors(self, steps):
        return self.table[self.tokens.ids[self.tokens.positions(steps)]]

    def trainable(self):
        return Encoder(self.table) if self.end_to_end else None


def made(patients=12, seed=0, steps=5, tokens=9, vocabulary=VOCABULARY, width=WIDTH, end_to_end=False):
    """An example at each step. Its first label says whether that step starts with term 0; its second is noise.

    A step has from 0 to `tokens` words or observations, and one more token for the encoder.
    """
    random = np.random.default_rng(seed)
    counts = random.integers(1, steps + 1, patients)
    total, first = counts.sum(), np.repeat(np.cumsum(counts) - counts, counts)
    sizes = random.integers(0, tokens + 1, total)
    offsets = np.append(0, np.cumsum(sizes))
    ids = random.integers(2, vocabulary, offsets[-1]).astype(np.int32)
    told = (random.random(total) < 0.4) & (sizes > 0)
    ids[offsets[:-1][told]] = 0
    names = tuple(f"w{i}" for i in range(vocabulary))
    terms = Terms(ids, offsets, names)
    marked = Terms(np.insert(ids, offsets[:-1], 1), offsets + np.arange(total + 1), names)
    table = np.random.default_rng(0).normal(size=(vocabulary, width)).astype(np.float16)
    gaps = random.uniform(1, 72, total).astype(np.float32)
    hours = np.cumsum(gaps) - (np.cumsum(gaps) - gaps)[first]
    inputs = dict.fromkeys(("observations", "unnegated", "words"), terms) | {
        "encoder": Encoded(marked, table, end_to_end)
    }
    labels = np.stack([told, random.random(total) < 0.5], 1).astype(np.int8)
    window = random.uniform(24, 96, total).astype(np.float32)
    return Examples(Steps(hours, gaps, sizes, inputs), first, np.arange(total) + 1, window, first, labels)


def loader_of(examples, name="encoder"):
    given = examples.steps.inputs[name]
    if name == "encoder":
        return BatchLoader(examples, {name: TokenInput(given.tokens, StreamedVectors(given))}, CPU)
    return BatchLoader(examples, {name: TokenInput(given)}, CPU)


def batch_of(examples, name="encoder", bucketed=False):
    loader = loader_of(examples, name)
    arrays = loader.arrays(np.arange(len(examples)))
    return loader.batch(loader.put(bucket(arrays, len(examples) + 3) if bucketed else arrays))


def steps_of(examples, row):
    return ranges(examples.start[[row]], examples.stop[[row]])


class Bag(nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.table = nn.Embedding(shape.vocabulary, WIDTH)
        self.head = nn.Linear(shape.width or WIDTH, shape.labels)

    def encode(self, batch):
        tokens = batch.tokens
        return batch.last_step(tokens.sum(tokens.vectors) if tokens.read else tokens.bag(self.table))

    def forward(self, batch):
        return self.head(self.encode(batch))


class Words(NeuralModel):
    card = ModelCard(name="words", inputs=("words",))

    def build(self, shape):
        return Bag(shape)


class Vectors(Words):
    card = ModelCard(name="vectors", inputs=("encoder",))


def fitted(kind, train=None, valid=None, device=None, seed=0, **settings):
    model = kind(kind.defaults("quick") | {"epochs": 2, "batch_size": 8} | settings, FitContext(seed))
    model.device = replace(model.device, **(device or {}))
    model.fit(made() if train is None else train, made(seed=1) if valid is None else valid)
    return model


def numbers(tensor):
    return tensor.detach().double().numpy()


def affine(layer, x):
    return x @ numbers(layer.weight).T + (0 if layer.bias is None else numbers(layer.bias))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def recur(layer, sequence):
    """The last state of a `Recurrence`, from the equations of a GRU or an LSTM."""
    w, u, b, a = map(numbers, layer.cell.parameters())
    h = c = np.zeros(u.shape[1])
    for x in sequence:
        if isinstance(layer.cell, nn.GRU):
            (xr, xz, xn), (hr, hz, hn) = np.split(w @ x + b, 3), np.split(u @ h + a, 3)
            z = sigmoid(xz + hz)
            h = (1 - z) * np.tanh(xn + sigmoid(xr + hr) * hn) + z * h
        else:
            i, f, g, o = np.split(w @ x + b + u @ h + a, 4)
            c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
            h = sigmoid(o) * np.tanh(c)
    return h


def path_remarks(model):
    """What a fit says of the fast paths that it could not take."""
    return [remark for remark in model.remarks if remark != STILL_IMPROVING]
