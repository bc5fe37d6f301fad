import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from bench.learn.neural.optimiser import Optimiser, ParameterGroup


def stepped(scales, static_shapes):
    torch.manual_seed(0)
    layer, unreached = nn.Linear(4, 3), nn.Parameter(torch.ones(1))
    optimiser = Optimiser([ParameterGroup([layer.weight], 0.1, 0.2), ParameterGroup([layer.bias, unreached], 0.01)])
    for scale in scales:
        optimiser.step(scale * layer(torch.randn(5, 4)).square().mean(), [(layer.weight, 0.05)], static_shapes)
    return layer.state_dict(), unreached, list(optimiser.state.values())


@given(st.lists(st.sampled_from([0, 0.01, 0.5, 3, 100]), max_size=5))
def test_a_cpu_clips_as_the_portable_path_does(scales):
    torch.testing.assert_close(stepped(scales, False), stepped(scales, True))
