from copy import deepcopy

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from bench.learn.neural.optimiser import Optimiser, ParameterGroup


@given(st.lists(st.sampled_from([0, 0.01, 0.5, 3, 100]), min_size=1, max_size=6), st.booleans())
def test_it_is_torch_s_adamw_with_l1_and_clipping(scales, static_shapes):
    torch.manual_seed(0)
    ours, unreached = nn.Linear(4, 3), nn.Parameter(torch.ones(1))
    theirs = deepcopy(ours)
    optimiser = Optimiser([ParameterGroup([ours.weight, unreached], 0.1, 0.2), ParameterGroup([ours.bias], 0.01)])
    groups = [{"params": [theirs.weight], "lr": 0.1, "weight_decay": 0.2}, {"params": [theirs.bias], "lr": 0.01}]
    peer = torch.optim.AdamW(groups, weight_decay=0)
    for scale in scales:
        x = torch.randn(5, 4)
        optimiser.step(scale * ours(x).square().mean(), [(ours.weight, 0.05)], static_shapes)
        peer.zero_grad()
        (scale * theirs(x).square().mean() + 0.05 * theirs.weight.abs().sum()).backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        peer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    assert unreached.item() == 1
