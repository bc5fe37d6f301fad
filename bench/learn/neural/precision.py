"""Keeps recurrent layers out of mixed precision."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only


@contextmanager
def recurrences_in_fp32(network: nn.Module, device: torch.device) -> Iterator[None]:
    """Run the network's RNNs, GRUs and LSTMs without autocast.

    On a GPU, autocast runs them in fp16 even when it is asked for bf16. Small gradients would then vanish, since the
    loop does not scale its loss.
    """
    paused = ExitStack()

    def pause(_: nn.Module, args: Any, kwargs: Any) -> Any:
        paused.enter_context(torch.autocast(device.type, enabled=False))
        return tree_map_only(Tensor, lambda x: x.float() if x.is_floating_point() else x, (args, kwargs))

    with ExitStack() as hooks:
        for module in network.modules():
            if isinstance(module, nn.RNNBase):
                hooks.enter_context(module.register_forward_pre_hook(pause, with_kwargs=True))
                hooks.enter_context(module.register_forward_hook(lambda *_: paused.close(), always_call=True))
        yield
