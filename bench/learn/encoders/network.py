"""A Hugging Face encoder: loaded whole or not at all, and run on chunks of tokens."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from bench.learn.encoders.hub import unusable
from bench.learn.encoders.reading import split
from bench.learn.features.lists import Lists

PAD_TO = 16
TOKENS_IN_BATCH = {"cpu": 1 << 11, "cuda": 1 << 15}
BF16_FROM_WIDTH = 256
"""A narrower encoder spends too little of its time in matrix products to gain from bfloat16."""


@contextmanager
def _quietly() -> Iterator[None]:
    """Without the library's bars and its report of unused heads, and without drawing on the caller's seed."""
    verbosity, bars = transformers_logging.get_verbosity(), transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if bars:
            transformers_logging.enable_progress_bar()


def _pretrained(kind: Any, folder: Path, **options: object) -> Any:
    try:
        with _quietly():
            return kind.from_pretrained(folder, local_files_only=True, trust_remote_code=False, **options)
    except Exception as error:  # each file's reader raises its own kind
        raise unusable(folder, f"{type(error).__name__}: {str(error).partition(chr(10))[0].rstrip('.')}") from None


def load_network(folder: Path, dtype: torch.dtype = torch.float32) -> Any:
    network, report = _pretrained(AutoModel, folder, dtype=dtype, output_loading_info=True)
    if network.config.is_encoder_decoder:
        raise unusable(folder, "it has a decoder")
    if missing := sorted(name for name in report["missing_keys"] if not name.startswith("pooler.")):
        raise unusable(folder, f"its weights lack {missing[0]}")
    if hasattr(network, "pooler_activation"):
        network.pooler_activation = None
    if hasattr(network, "pooler"):
        network.pooler = None
    return network


def save_network(network: Any, folder: Path) -> None:
    """The copy trains without dropout on attention weights, which would rule out a CPU's fused attention."""
    for name in ("attention_probs_dropout_prob", "attention_dropout"):
        if hasattr(network.config, name):
            setattr(network.config, name, 0.0)
    with _quietly():
        network.save_pretrained(folder)


def load_tokenizer(folder: Path, network: Any) -> tuple[Tokenizer, int]:
    """The tokenizer, and the most tokens that the encoder reads at once."""
    loaded = _pretrained(AutoTokenizer, folder)
    if not loaded.is_fast:
        raise unusable(folder, "its tokenizer has no form in the tokenizers library")
    if not len(loaded.all_special_ids) < len(loaded) <= network.config.vocab_size:
        raise unusable(folder, "its tokenizer does not match its weights")
    tokenizer: Tokenizer = loaded.backend_tokenizer
    tokenizer.no_truncation()
    tokenizer.no_padding()
    # RoBERTa's positions start after the id of its padding token.
    positions = getattr(getattr(network, "embeddings", None), "position_embeddings", None)
    padding = getattr(positions, "padding_idx", None)
    reach = getattr(network.config, "max_position_embeddings", 512) - (0 if padding is None else padding + 1)
    return tokenizer, min(reach, int(loaded.model_max_length))


def precision(device: str, width: int) -> torch.dtype:
    """bfloat16 where the hardware has instructions for it."""
    if device.startswith("cuda"):
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device == "cpu" and any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if native and width >= BF16_FROM_WIDTH else torch.float32


class Chunked(nn.Module):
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


class Frozen:
    """Token vectors without gradients. A chunk is padded by its own length alone, and batched with its like."""

    def __init__(self, folder: Path, chunk: int, width: int, device: str) -> None:
        self.chunked = Chunked(load_network(folder, precision(device, width)), chunk).to(device).eval()
        self.width, self.device = width, torch.device(device)

    def __call__(self, steps: Lists) -> NDArray[np.float16]:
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
