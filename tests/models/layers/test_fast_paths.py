"""A CPU's short cuts give the values and gradients of the plain forms."""

import torch
from hypothesis import given
from hypothesis import strategies as st

from bench.learn.neural import Tokens
from bench.models.layers.bag import BagOfWords
from bench.models.layers.gru import side_by_side
from bench.models.layers.recurrent import Recurrence
from tests.learn.neural.made import SHAPE

SIZES = st.integers(1, 5)


def assert_same(fast, plain, sources):
    slopes = torch.randn_like(plain)
    torch.testing.assert_close(*((each, torch.autograd.grad(each, sources, slopes)) for each in (fast, plain)))


@given(SIZES, SIZES, SIZES, SIZES, st.integers(1, 2))
def test_grus_side_by_side_are_pytorchs(examples, steps, inputs, hidden, count):
    torch.manual_seed(0)
    grus = torch.nn.ModuleList(Recurrence("gru", inputs, hidden) for _ in range(count))
    x = torch.randn(count, examples, steps, inputs, requires_grad=True)
    plain = torch.stack([gru(each) for gru, each in zip(grus, x, strict=True)])
    assert_same(torch.stack(side_by_side(grus, x.unbind())), plain, [x, *grus.parameters()])


@given(st.lists(st.lists(st.integers(0, SHAPE.vocabulary - 1), max_size=12), min_size=1, max_size=5), st.booleans())
def test_a_bag_is_the_unit_binary_vector_times_the_table(notes, portable):
    torch.manual_seed(0)
    bag, lengths = BagOfWords(SHAPE, 3), torch.tensor([len(note) for note in notes])
    ids, step = (
        torch.tensor([word for note in notes for word in note], dtype=torch.long),
        torch.repeat_interleave(lengths),
    )
    real = torch.ones(len(notes), dtype=torch.bool) if portable else None
    tokens = Tokens(ids, step, torch.cat([torch.tensor([0]), lengths.cumsum(0)]), 12, real)
    x = torch.tensor([[float(word in note) for word in range(SHAPE.vocabulary)] for note in notes])
    assert_same(bag(tokens), torch.nn.functional.normalize(x) @ bag.table.weight, [bag.table.weight])
