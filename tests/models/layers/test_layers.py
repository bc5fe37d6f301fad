import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bench.models.layers import pooling
from bench.models.layers.basic import StepNorm
from bench.models.layers.centres import Centres, cluster_count
from bench.models.layers.recurrent import Bidirectional, Ran
from bench.models.layers.snapshots import hours_ahead, sinusoid
from tests.learn.neural.made import WIDTH, affine, batch_of, made, numbers, recur, sigmoid, steps_of

SEEDS = st.integers(0, 1000)


@given(SEEDS)
def test_the_ran_cell(seed):
    torch.manual_seed(seed)
    ran, x = Ran(5, 3), torch.randn(2, 4, 5)
    for sequence, states in zip(numbers(x), numbers(ran(x)), strict=True):
        c = np.zeros(3)
        for x_t, h_t in zip(sequence, states, strict=True):
            gates = sigmoid(affine(ran.gates_from_input, x_t) + affine(ran.gates_from_state, np.tanh(c)))
            c = gates[:3] * affine(ran.content, x_t) + gates[3:] * c
            assert_allclose(h_t, np.tanh(c), atol=1e-6)


@given(st.floats(0, 2000, width=32))
def test_the_time_encoding(hours):
    expected = [f(hours / 10000 ** (2 * j / 32)) for j in range(16) for f in (np.sin, np.cos)]
    assert_allclose(sinusoid(torch.tensor([[hours]]))[0, 0], expected, atol=5e-4)


def test_a_snapshot_is_paired_with_the_next_gap_and_the_last_with_the_window():
    examples = made()
    batch = batch_of(examples)
    for row, hours in enumerate(hours_ahead(batch)):
        expected = [*examples.steps.gaps[steps_of(examples, row)[1:]], examples.window[row]]
        assert_array_equal(hours[batch.mask[row]], expected)


@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_neither_direction_reads_padding(kind):
    torch.manual_seed(0)
    batch, layer = batch_of(made(4)), Bidirectional(kind, 3, 2)
    x = torch.randn(*batch.index.shape, 3)
    onward, backward = map(numbers, layer(x, batch))
    for row, t in batch.mask.nonzero().tolist():
        own = numbers(x[row, : batch.lengths[row]])
        assert_allclose(onward[row, t], recur(layer.onward, own[: t + 1]), atol=1e-6)
        assert_allclose(backward[row, t], recur(layer.backward, own[t:][::-1]), atol=1e-6)


@given(SEEDS, st.integers(1, 9))
def test_normalisation_ignores_added_steps(seed, count):
    torch.manual_seed(seed)
    x, plain, masked = torch.randn(count, 4), StepNorm(4), StepNorm(4)
    expected = plain(x, None)
    found = masked(torch.cat([x, torch.full((3, 4), 99.0)]), torch.arange(count + 3) < count)
    torch.testing.assert_close(found[:count], expected, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(masked.state_dict(), plain.state_dict())


def test_running_statistics_are_right_after_one_batch():
    x, norm = 5 + 0.1 * torch.randn(30, 4), StepNorm(4)
    norm(x, None)
    torch.testing.assert_close(norm.eval()(x, None), (x - x.mean(0)) / (x.var(0) + 1e-5).sqrt(), atol=1e-3, rtol=0)


@pytest.mark.parametrize("bucketed", [False, True])
def test_pooling_has_the_values_and_gradients_of_the_whole_matrix(monkeypatch, bucketed):
    monkeypatch.setattr(pooling, "BLOCK", 1000)
    torch.manual_seed(0)
    examples, layer = made(), pooling.AttentivePooling(WIDTH, 4, 5)
    tokens, expected = batch_of(examples).tokens, []
    for vectors in tokens.vectors.split(tokens.lengths.tolist()):
        f1, f2 = layer.f1_f2(vectors).chunk(2, -1)
        expected.append(torch.softmax((f1 @ f2.T / WIDTH**0.5).max(1).values, 0) @ layer.f3(vectors))
    results = [
        (e, torch.autograd.grad(e.sin().sum(), list(layer.parameters())))
        for e in (torch.stack(expected), layer(batch_of(examples, bucketed=bucketed).tokens)[: tokens.steps])
    ]
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)


def test_centres_start_at_the_means_of_clear_groups():
    torch.manual_seed(0)
    groups = 10 * torch.eye(3)[:, None] + torch.randn(3, 20, 3)
    centres = Centres(3, 3)
    centres.start_from(groups.flatten(0, 1))
    assignment = centres.nearest(groups.flatten(0, 1)).assignment.reshape(3, 20)
    assert (assignment == assignment[:, :1]).all()
    torch.testing.assert_close(centres.vectors[assignment[:, 0]], groups.mean(1))


def test_centres_start_from_fewer_points_than_there_are_clusters():
    centres = Centres(8, 2)
    centres.start_from(torch.ones(3, 2))
    assert (centres.vectors == 1).all()


def test_the_number_of_clusters():
    assert [cluster_count(labels) for labels in (1, 2, 3, 4, 5, 25)] == [4, 4, 8, 16, 32, 32]
