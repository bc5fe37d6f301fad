"""Loads and saves a Hugging Face model. A missing weight is an error, and is never filled in at random."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import torch
from tokenizers import Tokenizer
from tokenizers.normalizers import BertNormalizer
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForTextEncoding,
    AutoTokenizer,
)
from transformers.models.auto.modeling_auto import MODEL_FOR_TEXT_ENCODING_MAPPING_NAMES
from transformers.tokenization_utils_base import VERY_LARGE_INTEGER
from transformers.utils import logging as transformers_logging

from bench.learn.encoders.hub import ENCODER, LLM, Role
from bench.utils.serialise import read_json

ATTENTION_DROPOUT = ("attention_probs_dropout_prob", "attention_dropout")
CASED_SHARE = 0.01
USUAL_REACH = 512
Precision = torch.dtype | Literal["auto"]
"""`auto` is the precision that the weights were saved in."""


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


def _pretrained(kind: Any, folder: Path, role: Role, **options: object) -> Any:
    try:
        with _quietly():
            return kind.from_pretrained(folder, local_files_only=True, trust_remote_code=False, **options)
    except Exception as error:  # each file's reader raises its own kind
        raise role.unusable(folder, f"{type(error).__name__}: {str(error).partition(chr(10))[0].rstrip('.')}") from None


def load_config(folder: Path, role: Role) -> Any:
    return _pretrained(AutoConfig, folder, role)


def _weights(kind: Any, folder: Path, role: Role, dtype: Precision) -> Any:
    """Without `use_kernels=False`, transformers would fetch compiled code from the hub once it runs on a GPU."""
    network, report = _pretrained(kind, folder, role, dtype=dtype, use_kernels=False, output_loading_info=True)
    if missing := sorted(name for name in report["missing_keys"] if not name.startswith("pooler.")):
        raise role.unusable(folder, f"its weights lack {missing[0]}")
    return network


def load_network(folder: Path, dtype: Precision = torch.float32) -> Any:
    """An encoder or a decoder without its head. Of a T5, the encoder alone."""
    known = load_config(folder, ENCODER).model_type in MODEL_FOR_TEXT_ENCODING_MAPPING_NAMES
    network = _weights(AutoModelForTextEncoding if known else AutoModel, folder, ENCODER, dtype)
    if hasattr(network, "decoder"):
        raise ENCODER.unusable(folder, "it has both an encoder and a decoder")
    if hasattr(network, "pooler_activation"):
        network.pooler_activation = None
    if hasattr(network, "pooler"):
        network.pooler = None
    return network


def load_language_model(folder: Path, dtype: Precision) -> Any:
    """A causal or an encoder-decoder model, with the head that scores the next token."""
    kind = AutoModelForSeq2SeqLM if load_config(folder, LLM).is_encoder_decoder else AutoModelForCausalLM
    return _weights(kind, folder, LLM, dtype)


def save_network(network: Any, folder: Path) -> None:
    """Save it with no dropout on attention weights, since that dropout would rule out fused and packed attention."""
    for name in ATTENTION_DROPOUT:
        if hasattr(network.config, name):
            setattr(network.config, name, 0.0)
    with _quietly():
        network.save_pretrained(folder)


def load_tokenizer(folder: Path, config: Any, role: Role) -> Any:
    """transformers' tokenizer. Its `backend_tokenizer` neither pads nor truncates."""
    loaded = _pretrained(AutoTokenizer, folder, role)
    if not loaded.is_fast:
        raise role.unusable(folder, "its tokenizer has no form in the tokenizers library")
    if not len(loaded.all_special_ids) < len(loaded) <= config.get_text_config().vocab_size:
        raise role.unusable(folder, "its tokenizer does not match its weights")
    tokenizer: Tokenizer = loaded.backend_tokenizer
    if isinstance(tokenizer.normalizer, BertNormalizer) and not _states_case(folder):
        tokenizer.normalizer.lowercase = not _is_cased(tokenizer)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return loaded


def reach(config: Any, stated: int, first: int = 0) -> int:
    """The most tokens that a model reads at once: the `stated` number, if it has as many positions from `first` on."""
    positions = getattr(config.get_text_config(), "max_position_embeddings", None)
    if positions is None:  # Its positions are relative. A tokenizer with no limit states a huge one.
        return int(stated) if stated < VERY_LARGE_INTEGER else USUAL_REACH
    return int(min(positions - first, stated))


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
