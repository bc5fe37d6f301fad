"""What the tests of the baselines share: networks of random weights, and their step encoders in NumPy."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

from bench.core.model import FitContext
from tests.learn.neural.made import SHAPE, batch_of, made, numbers

EXAMPLES = made(6, vocabulary=12)
"""Few enough words that they repeat in a step. Some steps are empty."""


def randomised(kind, **settings):
    """A model that is ready to predict. No weight is zero or small, so each of them shows in the result."""
    torch.manual_seed(0)
    model = kind(kind.defaults("quick") | settings, FitContext())
    model.shape = SHAPE if kind.card.inputs == ("encoder",) else replace(SHAPE, width=0)
    model.network = model.build(model.shape)
    for parameter in model.network.parameters():
        nn.init.normal_(parameter, std=0.4)
    with torch.no_grad():
        model.network(batch_for(model))  # It gives a normalisation its statistics.
    model.network.eval()
    return model


def batch_for(model, bucketed=False):
    return batch_of(EXAMPLES, model.card.inputs[0], bucketed)


def word_ids(step):
    words = EXAMPLES.steps.words
    return words.ids[words.offsets[step] : words.offsets[step + 1]]


def step_vectors(model, encoder):
    """[steps, size]. The pooling of an encoder's tokens has tests of its own."""
    if model.shape.width:
        return numbers(encoder(batch_for(model).tokens))
    x = np.array([np.isin(np.arange(SHAPE.vocabulary), word_ids(step)) for step in range(len(EXAMPLES))], float)
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1) @ numbers(encoder.table.weight)


def label_vectors(layer, step):
    """CAML's v [labels, filters] of one step."""
    w, b = numbers(layer.convolution.filters.weight)[:, :, 0], numbers(layer.convolution.filters.bias)
    u, k = numbers(layer.attention.u.weight), w.shape[2]
    if layer.table is None:
        x = EXAMPLES.steps.encoded.vectors(np.array([step])).astype(float)
    else:
        x = numbers(layer.table.weight)[word_ids(step)]
    if not len(x):
        return np.zeros(u.shape)
    padded = np.pad(x, ((k // 2, k // 2), (0, 0)))
    h = np.tanh([(w * padded[n : n + k].T).sum((1, 2)) + b for n in range(len(x))])
    odds = np.exp(h @ u.T)
    return (odds / odds.sum(0)).T @ h
