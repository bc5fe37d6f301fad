"""Token vectors from an encoder that is not being trained."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from bench.learn.encoders.chunked import ChunkedEncoder
from bench.learn.encoders.chunking import split
from bench.learn.encoders.network import load_network
from bench.learn.features.ragged import RaggedArray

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


class FrozenEncoder:
    """Computes token vectors without gradients. Chunks are padded to a multiple of `PAD_TO` and batched by length."""

    def __init__(self, folder: Path, chunk: int, width: int, device: str) -> None:
        self.chunked = ChunkedEncoder(load_network(folder, precision(device, width)), chunk).to(device).eval()
        self.width, self.device = width, torch.device(device)

    def __call__(self, steps: RaggedArray) -> NDArray[np.float16]:
        """[tokens, width], in the order of `steps.values`."""
        chunks, _ = split(steps, self.chunked.chunk)
        lengths = chunks.lengths
        padded = np.minimum(-(-lengths // PAD_TO) * PAD_TO, self.chunked.chunk)
        vectors = np.empty((len(steps.values), self.width), np.float16)
        for length in np.unique(padded):
            alike = np.flatnonzero(padded == length)
            size = max(TOKENS_IN_BATCH.get(self.device.type, 1 << 13) // length, 1)
            for rows in np.split(alike, range(size, len(alike), size)):
                mask = np.arange(length) < lengths[rows, None]
                positions = (chunks.offsets[rows, None] + np.arange(length))[mask]
                ids = np.zeros(mask.shape, np.int64)
                ids[mask] = chunks.values[positions]
                vectors[positions] = self._read(ids, mask)
        return vectors

    def _read(self, ids: NDArray[np.int64], mask: NDArray[np.bool_]) -> NDArray[np.float16]:
        real = torch.from_numpy(mask).to(self.device)
        # A training loop that asks for vectors may have mixed precision on, which must not change them.
        with torch.inference_mode(), torch.autocast(self.device.type, enabled=False):
            return self.chunked.read(torch.from_numpy(ids).to(self.device), real)[real].half().cpu().numpy()
