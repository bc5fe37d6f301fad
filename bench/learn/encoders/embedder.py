"""Embeds text as sentence-transformers would: the network, its pooling, and the layers after that."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tokenizers import normalizers
from torch import Tensor, nn
from torch.nn import functional

from bench.learn.encoders.chunking import ChunkingConfig, special_tokens, split, token_ids
from bench.learn.encoders.frozen import FrozenEncoder
from bench.learn.encoders.hub import ENCODER
from bench.learn.encoders.network import first_position, load_network, load_tokenizer, reach, save_network
from bench.learn.encoders.pooling import Layer, PoolingConfig
from bench.learn.features.ragged import RaggedArray
from bench.utils.arrays import Floats, offsets_of

LAYERS = "layers.safetensors"


def _layer_weights(source: Path, layer: Layer) -> dict[str, Tensor]:
    folder = source / layer.path
    if (folder / "model.safetensors").exists():
        return load_file(folder / "model.safetensors")
    if (folder / "pytorch_model.bin").exists():
        return dict(torch.load(folder / "pytorch_model.bin", "cpu", weights_only=True))
    if layer.kind != "Normalize":
        raise ENCODER.unusable(source, f"it has no weights in {layer.path}")
    return {}


def copy_embedder(source: Path, limit: int, letters_only: bool, folder: Path) -> None:
    """Write all that `Embedder` and `write_tokens` need."""
    pooling, network = PoolingConfig.of(source), load_network(source, "auto")
    loaded = load_tokenizer(source, network.config, ENCODER)
    tokenizer = loaded.backend_tokenizer
    if pooling.lower_case:
        tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), *filter(None, [tokenizer.normalizer])])
    opening, closing = special_tokens(tokenizer)
    opening += token_ids(tokenizer, pooling.prompt.rstrip())
    chunk = min(reach(network.config, pooling.max_tokens or loaded.model_max_length, first_position(network)), limit)
    width = network.config.get_text_config().hidden_size
    ChunkingConfig(chunk, limit, opening, closing, width, letters_only, False, pooling.prompt).save(folder)
    replace(pooling, include_prompt=pooling.include_prompt or not pooling.prompt).save(folder)
    layers = ((layer.path, _layer_weights(source, layer)) for layer in pooling.layers)
    save_file({f"{path}.{name}": w.float() for path, own in layers for name, w in own.items()}, folder / LAYERS)
    save_network(network, folder)
    tokenizer.save(str(folder / "tokenizer.json"))


def pool(vectors: Tensor, mask: Tensor, mode: str) -> Tensor:
    """[chunks, length, width] and the mask of the tokens to pool -> [chunks, width]"""
    places = torch.arange(1, mask.shape[1] + 1, device=mask.device)
    if mode in ("cls", "lasttoken"):
        chosen = (mask.int() if mode == "cls" else mask * places).argmax(1)
        return vectors[torch.arange(len(vectors), device=mask.device), chosen]
    if mode == "max":
        return vectors.masked_fill(~mask[..., None], -torch.inf).amax(1).nan_to_num(neginf=0)
    weights = (mask * places if mode == "weightedmean" else mask).float()
    total = weights.sum(1, keepdim=True).clamp(min=1)
    return (weights[:, None] @ vectors)[:, 0] / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)


def _through(layer: Layer, weights: Mapping[str, Tensor], x: Tensor) -> Tensor:
    if layer.kind == "Normalize":
        return functional.normalize(x)
    if layer.kind == "LayerNorm":
        scale, shift = (weights[f"{layer.path}.norm.{name}"] for name in ("weight", "bias"))
        return functional.layer_norm(x, x.shape[1:], scale, shift)
    linear = functional.linear(x, weights[f"{layer.path}.linear.weight"], weights.get(f"{layer.path}.linear.bias"))
    activated: Tensor = getattr(nn, layer.activation)()(linear)
    return activated


class Embedder:
    """Steps' tokens -> [steps, width]. A step of several chunks has their embeddings' mean, weighted by length."""

    def __init__(self, learned: Path, device: str) -> None:
        self.config, self.pooling = ChunkingConfig.load(learned), PoolingConfig.load(learned)
        self.encoder = FrozenEncoder(learned, self.config.chunk, self.config.width, device)
        self.weights = load_file(learned / LAYERS)

    def __call__(self, steps: RaggedArray) -> Floats:
        chunks, counts = split(steps, self.config.chunk)
        modes, layers = self.pooling.modes, self.pooling.layers
        x = torch.zeros(len(chunks), len(modes) * self.config.width)
        for rows, vectors, mask in self.encoder.batches(chunks):
            if not self.pooling.include_prompt:
                mask[:, : len(self.config.opening)] = False
            x[rows] = torch.cat([pool(vectors.float(), mask, mode) for mode in modes], 1).cpu()
        for layer in layers:
            x = _through(layer, self.weights, x)
        lengths, starts = np.maximum(chunks.lengths - self.config.marks, 1)[:, None], offsets_of(counts)[:-1]
        means = np.add.reduceat(x.numpy() * lengths, starts) / np.add.reduceat(lengths, starts)
        if layers and layers[-1].kind == "Normalize":
            means /= np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-12)
        return np.asarray(means, np.float32)
