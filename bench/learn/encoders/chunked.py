"""An encoder that reads padded steps of any length, chunk by chunk."""

from typing import Any

import torch
from torch import Tensor, nn

from bench.learn.encoders.network import ATTENTION_DROPOUT, first_position


class ChunkedEncoder(nn.Module):
    """(ids, mask) [steps, length] -> [steps, length, width], each chunk read on its own."""

    def __init__(self, network: Any, chunk: int) -> None:
        super().__init__()
        self.network, self.chunk = network, chunk

    def read(self, ids: Tensor, mask: Tensor) -> Tensor:
        hidden: Tensor = self.network(input_ids=ids, attention_mask=mask).last_hidden_state
        return hidden

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        ids, mask = ids.long(), mask.bool()
        parts = [self.read(ids[:, : self.chunk], mask[:, : self.chunk])]
        for start in range(self.chunk, ids.shape[1], self.chunk):
            columns, long = slice(start, start + self.chunk), mask[:, start]
            part = parts[0].new_zeros(*ids[:, columns].shape, parts[0].shape[-1])
            if long.any():
                part[long] = self.read(ids[long, columns], mask[long, columns]).to(part.dtype)
            parts.append(part)
        return torch.cat(parts, 1)

    def packed(self, compiled: bool) -> nn.Module | None:
        """The same weights as a `PackedEncoder`, or None if that would compute something else."""
        from bench.learn.encoders.packed import FAMILIES, PackedEncoder

        config = self.network.config
        odd = any(getattr(config, name, False) for name in ("is_decoder", *ATTENTION_DROPOUT))
        if odd or config.model_type not in FAMILIES:
            return None
        return PackedEncoder(self.network, self.chunk, first_position(self.network), compiled)
