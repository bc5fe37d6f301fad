"""Loads and saves a Hugging Face encoder. A missing weight is an error, and is never filled in at random."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from tokenizers.normalizers import BertNormalizer
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from bench.learn.encoders.hub import unusable
from bench.utils.cache import read_json

ATTENTION_DROPOUT = ("attention_probs_dropout_prob", "attention_dropout")
CASED_SHARE = 0.01


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide transformers' progress bars and its report of unused heads, and leave the caller's random state alone."""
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
    """Without `use_kernels=False`, transformers would fetch compiled code from the hub once it runs on a GPU."""
    network, report = _pretrained(AutoModel, folder, dtype=dtype, use_kernels=False, output_loading_info=True)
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
    """Save it with no dropout on attention weights, since that dropout would rule out fused and packed attention."""
    for name in ATTENTION_DROPOUT:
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
    if isinstance(tokenizer.normalizer, BertNormalizer) and not _states_case(folder):
        tokenizer.normalizer.lowercase = not _is_cased(tokenizer)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    reach = getattr(network.config, "max_position_embeddings", 512) - first_position(network)
    return tokenizer, min(reach, int(loaded.model_max_length))


def _states_case(folder: Path) -> bool:
    """Where the configuration does not say, as with Bio_ClinicalBERT, transformers assumes an uncased BERT."""
    config = folder / "tokenizer_config.json"
    return config.is_file() and "do_lower_case" in read_json(config)


def _is_cased(tokenizer: Tokenizer) -> bool:
    """Whether its vocabulary has capitals, apart from special tokens such as [CLS] and a few stray words."""
    words = [piece for piece in tokenizer.get_vocab(with_added_tokens=False) if piece.isalpha()]
    return sum(word != word.lower() for word in words) > CASED_SHARE * len(words)


def first_position(network: Any) -> int:
    """RoBERTa's positions start after the id of its padding token."""
    positions = getattr(getattr(network, "embeddings", None), "position_embeddings", None)
    padding = getattr(positions, "padding_idx", None)
    return 0 if padding is None else int(padding) + 1
