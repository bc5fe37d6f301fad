"""A Hugging Face encoder that reads chunks laid end to end, with no padding, through flash attention on a GPU."""

from copy import deepcopy
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention.varlen import varlen_attn
from transformers import AttentionInterface
from transformers.modeling_layers import GradientCheckpointingLayer

FAMILIES = ("bert", "camembert", "distilbert", "electra", "modernbert", "roberta", "xlm-roberta")
"""These can be packed: they mix tokens only through the attention interface, and take positions only from ids."""
ATTENTION = "noterisk_packed"
MOST_VARIANTS = 64
"""The most compiled variants of a layer in a process. Each kind of layer needs three, and torch allows only eight."""


def _attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: None, **given: Any
) -> tuple[Tensor, None]:
    """[1, heads, N, D] each -> [1, N, heads, D]. transformers builds no mask for an attention that it does not know."""
    bounds, longest = given["cu_seq_lens_q"], given["max_length_q"]
    reach = (given.get("sliding_window") or 0) - 1  # The window counts the token itself. -1 is no limit.
    q, k, v = (each[0].transpose(0, 1).to(value.dtype).contiguous() for each in (query, key, value))
    mixed = varlen_attn(q, k, v, bounds, bounds, longest, longest, scale=given["scaling"], window_size=(reach, reach))
    assert isinstance(mixed, Tensor)
    return mixed[None], None


AttentionInterface.register(ATTENTION, _attend)


class PackedEncoder(nn.Module):
    """Wraps a copy of the network that shares its weights. The original is still what is saved and what predicts."""

    def __init__(self, network: Any, chunk: int, first_position: int, compiled: bool) -> None:
        super().__init__()
        self.chunk, self.first_position = chunk, first_position
        self.copy = deepcopy(network, {id(each): each for each in chain(network.parameters(), network.buffers())})
        # Some releases of transformers silently ignore `set_attn_implementation` on a ModernBERT.
        self.copy.config._attn_implementation = ATTENTION
        for layer in self.copy.modules():
            if compiled and isinstance(layer, GradientCheckpointingLayer):
                layer.compile(dynamic=True, fullgraph=True)  # One compiled code serves all layers and sizes.

    def forward(self, ids: Tensor, places: Tensor, steps: int) -> Tensor:
        """Token ids [N] and their positions within their steps -> [N, width]. No shape depends on a tensor's value."""
        places = places % self.chunk
        # Flash attention leaves a token outside all bounds unwritten, so they reach N, and any spare ones are empty.
        numbers = torch.arange(1, steps + len(ids) // self.chunk + 2, device=ids.device)
        bounds = torch.searchsorted((places == 0).cumsum(0), numbers, out_int32=True)
        positions = self._positions(ids, places)
        # Only sizes vary. A rate of dropout that varied too would be passed to the GPU from the host.
        with torch._dynamo.config.patch(recompile_limit=MOST_VARIANTS, specialize_float=True):
            read = self.copy(ids[None], position_ids=positions[None], cu_seq_lens_q=bounds, max_length_q=self.chunk)
        vectors: Tensor = read.last_hidden_state.squeeze(0)
        return vectors

    def _positions(self, ids: Tensor, places: Tensor) -> Tensor:
        """RoBERTa counts on from the id of its padding token, and does not count that token."""
        if not self.first_position:
            return places
        padding = self.first_position - 1
        counted = (ids != padding).long()
        before = counted.cumsum(0) - counted
        start = torch.arange(len(ids), device=ids.device) - places
        return padding + counted * (1 + before - before.index_select(0, start))
