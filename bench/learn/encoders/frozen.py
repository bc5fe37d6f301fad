"""Token vectors from an encoder that is not being trained."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.learn.encoders.chunked import ChunkedEncoder
from bench.learn.encoders.chunking import padded_batches, split
from bench.learn.encoders.network import load_network
from bench.learn.features.ragged import RaggedArray
from bench.utils.arrays import Ints, ranges

PAD_TO = 16
TOKENS_IN_BATCH = {"cpu": 1 << 11, "cuda": 1 << 15}
BF16_FROM_WIDTH = 256
"""A narrower encoder spends too little of its time in matrix products to gain from bfloat16."""


def precision(device: str, width: int) -> torch.dtype:
    """bfloat16 where the hardware has instructions for it."""
    if device.startswith("cuda"):
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device == "cpu" and any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native and width >= BF16_FROM_WIDTH else torch.float32


def tokens_in_batch(device: torch.device) -> int:
    return TOKENS_IN_BATCH.get(device.type, 1 << 13)


class FrozenEncoder:
    """Computes token vectors without gradients. Chunks are padded to a multiple of `PAD_TO` and batched by length."""

    def __init__(self, folder: Path, chunk: int, width: int, device: str) -> None:
        network = load_network(folder, precision(device, width))
        network.config.use_cache = False  # A decoder would keep every layer's keys and values.
        self.chunked, self.width, self.device = (
            ChunkedEncoder(network, chunk).to(device).eval(),
            width,
            torch.device(device),
        )

    def batches(self, chunks: RaggedArray) -> Iterator[tuple[Ints, Tensor, Tensor]]:
        """Some chunks' numbers, their vectors [chunks, length, width], and the mask of their real tokens."""
        for rows, ids, mask in padded_batches(chunks, tokens_in_batch(self.device), PAD_TO, self.chunked.chunk):
            real = torch.from_numpy(mask).to(self.device)
            # A training loop that asks for vectors may have mixed precision on, which must not change them.
            with torch.inference_mode(), torch.autocast(self.device.type, enabled=False):
                vectors = self.chunked.read(torch.from_numpy(ids).to(self.device), real)
            yield rows, vectors, real

    def __call__(self, steps: RaggedArray) -> NDArray[np.float16]:
        """[tokens, width], in the order of `steps.values`."""
        chunks, _ = split(steps, self.chunked.chunk)
        vectors = np.empty((len(steps.values), self.width), np.float16)
        for rows, found, real in self.batches(chunks):
            vectors[ranges(chunks.offsets[rows], chunks.offsets[rows + 1])] = found[real].half().cpu().numpy()
        return vectors
