"""A CPU's short cuts give the values and gradients of the plain forms."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bench.learn.neural import Shape, Tokens
from bench.models.layers.bag import BagOfWords
from bench.models.layers.dropout import Dropout
from bench.models.layers.gru import side_by_side
from bench.models.layers.recurrent import Recurrence
from tests.learn.neural.made import SHAPE, batch_of, made

SIZES = st.integers(1, 5)


def assert_same(fast, plain, sources):
    slopes = torch.randn_like(plain)
    torch.testing.assert_close(*((each, torch.autograd.grad(each, sources, slopes)) for each in (fast, plain)))


def both_ways(count, timelines, steps, inputs, hidden, batch=None):
    torch.manual_seed(0)
    grus = torch.nn.ModuleList(Recurrence("gru", inputs, hidden) for _ in range(count))
    x = torch.randn(count, timelines, steps, inputs, requires_grad=True)
    plain = torch.stack([gru(each) for gru, each in zip(grus, x, strict=True)])
    return torch.stack(side_by_side(grus, x.unbind(), batch)), plain, [x, *grus.parameters()]


@given(st.integers(1, 2), SIZES, SIZES, SIZES, SIZES)
def test_grus_side_by_side_are_pytorchs(count, timelines, steps, inputs, hidden):
    assert_same(*both_ways(count, timelines, steps, inputs, hidden))


@given(st.integers(0, 1000), st.integers(1, 2), st.integers(1, 3), SIZES, st.booleans())
def test_skipping_a_batchs_padding_changes_no_real_state(seed, count, each, hidden, bucketed):
    batch = batch_of(made(3, seed), "words", bucketed)
    real = batch.mask.repeat_interleave(each, 0)
    fast, plain, sources = both_ways(count, *real.shape, 3, hidden, batch)
    assert fast.isfinite().all()
    assert_same(fast[:, real], plain[:, real], sources)


def tokens_of(notes, static_shapes=False):
    lengths = torch.tensor([len(note) for note in notes])
    ids = torch.tensor([word for note in notes for word in note], dtype=torch.long)
    real = torch.ones(len(notes), dtype=torch.bool) if static_shapes else None
    return Tokens(ids, torch.repeat_interleave(lengths), torch.cat([torch.tensor([0]), lengths.cumsum(0)]), 12, real)


@given(st.lists(st.lists(st.integers(0, SHAPE.vocabulary - 1), max_size=12), min_size=1, max_size=5), st.booleans())
def test_a_bag_is_the_unit_binary_vector_times_the_table(notes, static_shapes):
    torch.manual_seed(0)
    bag = BagOfWords(SHAPE, 3)
    x = torch.tensor([[float(word in note) for word in range(SHAPE.vocabulary)] for note in notes])
    plain = torch.nn.functional.normalize(x) @ bag.table.weight
    assert_same(bag(tokens_of(notes, static_shapes)), plain, [bag.table.weight])


@pytest.mark.parametrize("steps", [2**15 - 1, 2**15, 2**15 + 1, 2**16 + 1])
def test_bags_on_either_side_of_32_bits(steps):
    bag, notes = BagOfWords(Shape(2**16 - 1, 0, (0.0,)), 2), [[0]] + [[]] * (steps - 2) + [[2**16 - 2, 0, 2**16 - 2]]
    assert_same(bag(tokens_of(notes)), bag(tokens_of(notes, static_shapes=True)), [bag.table.weight])


@pytest.mark.parametrize("rate", [0, 0.2, 0.5, 1])
def test_dropout_drops_its_share_and_scales_the_rest(rate):
    torch.manual_seed(0)
    dropout, x = Dropout(rate), torch.rand(400, 100) + 1
    dropped = dropout(x)
    kept = dropped != 0
    assert 1 - kept.float().mean().item() == pytest.approx(rate, abs=0.01)
    torch.testing.assert_close(dropped[kept] * (1 - rate), x[kept])
    assert torch.equal(dropout.eval()(x), x)
