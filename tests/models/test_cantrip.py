from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn

from bench.core.model import FitContext
from bench.harness.training.search import propose
from bench.models.bilstm import BiLstm
from bench.models.cantrip import Cantrip, Highway
from bench.models.layers.snapshots import TIME_WIDTHS, encode_time
from tests.learn.neural.made import SHAPE, VOCABULARY, affine, fitted, made, numbers, recur, sigmoid, steps_of


def gelu(x):
    return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def chronology(network, examples, row):
    """[steps, width + 32]: a dense layer on each binary snapshot, beside the time to the next."""
    terms, steps, rows = examples.steps.observations, steps_of(examples, row), []
    for step, hours in zip(steps, [*examples.steps.gaps[steps[1:]], examples.window[row]], strict=True):
        s = np.bincount(terms.ids[terms.offsets[step] : terms.offsets[step + 1]], minlength=VOCABULARY)
        e = s @ numbers(network.snapshots.table.weight) + numbers(network.snapshots.bias)
        rows.append([*e, *(f(hours / 10000 ** (j / 16)) for j in range(16) for f in (np.sin, np.cos))])
    return np.array(rows)


def test_the_highway_layer():
    torch.manual_seed(0)
    layer, x = Highway(4), torch.randn(6, 4)
    nn.init.normal_(layer.norm.weight), nn.init.normal_(layer.norm.bias)
    dense = affine(layer.dense, numbers(x))
    normal = (dense - dense.mean(0)) / np.sqrt(dense.var(0) + 1e-5) * numbers(layer.norm.weight)
    h, t = np.split(normal + numbers(layer.norm.bias), 2, 1)
    assert_allclose(numbers(layer(x, None)), sigmoid(t) * gelu(h) + (1 - sigmoid(t)) * numbers(x), atol=1e-5)


def test_cantrip_predicts_from_the_state_after_the_last_snapshot_and_the_window():
    model, examples = fitted(Cantrip, layers=0, cell="gru"), made(3)
    network = model.network
    r = [recur(network.progression, chronology(network, examples, row)) for row in range(len(examples))]
    assert_allclose(model.predict(examples), affine(network.prediction, np.array(r)), atol=1e-5)


def test_the_bilstm_predicts_from_both_final_states():
    model, examples = fitted(BiLstm), made(3)
    network = model.network
    sequences = [chronology(network, examples, row) for row in range(len(examples))]
    r = [[*recur(network.lstm.onward, x), *recur(network.lstm.backward, x[::-1])] for x in sequences]
    assert_allclose(model.predict(examples), affine(network.prediction, np.array(r)), atol=1e-5)


def test_l1_falls_on_all_ten_layers_and_the_first():
    model = Cantrip(Cantrip.defaults("full") | {"l1": 0.01}, FitContext())
    network = model.build(SHAPE)
    weights = [network.snapshots.table.weight, *(layer.dense.weight for layer in network.highway)]
    assert len(weights) == 11
    assert [(id(p), rate) for p, rate in model.phases(network)[0].updates[0].l1] == [(id(p), 0.01) for p in weights]


@pytest.mark.parametrize("profile", ["quick", "full"])
def test_even_three_trials_try_a_shallow_sparse_network_and_the_papers_depth(profile):
    defaults = Cantrip.defaults(profile)
    finished = [(defaults, 0.0)]
    while len(finished) < 4:
        finished.append((defaults | propose(Cantrip.space, profile, finished), 0.0))
    assert [(settings["layers"], settings["l1"]) for settings, _ in finished[1:3]] == [(1, 3e-4), (10, 1e-4)]
    assert finished[3][0]["dropout"] not in (0.1, 0.3)


def test_each_ablation_removes_what_it_names():
    examples = made()
    models = {name: fitted(Cantrip, epochs=1, **changes) for name, changes in Cantrip.card.ablations.items()}
    assert len(models["cantrip-dense"].network.highway) == 0
    assert len(models["cantrip-deep"].network.highway) == 10
    assert models["cantrip-time-discrete"].network.progression.content.in_features == 32 + 8
    assert type(models["cantrip-gru"].network.progression.cell) is nn.GRU
    assert type(models["cantrip-lstm"].network.progression.cell) is nn.LSTM
    later = replace(examples, window=examples.window + 9, steps=replace(examples.steps, gaps=examples.steps.gaps + 9))
    for name, changed in (("cantrip-no-time", later), ("cantrip-last", replace(examples, start=examples.last))):
        assert_array_equal(models[name].predict(changed), models[name].predict(examples))
        assert not np.allclose(models["cantrip-gru"].predict(changed), models["cantrip-gru"].predict(examples))


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [("raw", [3]), ("logsig", [3 / 4]), ("logtanh", [15 / 17]), ("discrete", [0, 0, 1, 1, 1, 1, 1, 1])],
)
def test_the_authors_other_encodings_of_three_days(encoding, expected):
    assert_allclose(numbers(encode_time(torch.tensor([72.0]), encoding)), [expected], rtol=1e-6)
    assert TIME_WIDTHS[encoding] == len(expected)
