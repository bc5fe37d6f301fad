"""A CPU's short cuts give the values and gradients of the plain forms."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bench.learn.neural import Shape, Tokens
from bench.models.layers.bag import BagOfWords
from tests.learn.neural.made import SHAPE


def assert_same(fast, plain, sources):
    slopes = torch.randn_like(plain)
    torch.testing.assert_close(*((each, torch.autograd.grad(each, sources, slopes)) for each in (fast, plain)))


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
