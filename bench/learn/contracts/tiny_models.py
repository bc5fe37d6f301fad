"""Pretrained models' stand-ins with random weights, which know the made-up cohort's words."""

from pathlib import Path

from bench.core import versions
from bench.learn.contracts.cohort import FILLERS, TELLING
from bench.utils.cache import Cache
from bench.utils.serialise import digest

TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ",", ".", *TELLING, *FILLERS.split())
SHAPE = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
CHAT = "[CLS] {{ messages[0].content }} [SEP]"


def _write_encoder(folder: Path) -> None:
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    from bench.learn.encoders.network import save_network

    BertTokenizer(vocab={token: id for id, token in enumerate(TOKENS)}, do_lower_case=True).save_pretrained(folder)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        network = BertModel(BertConfig.from_dict({"vocab_size": len(TOKENS), "max_position_embeddings": 64, **SHAPE}))
        # As in a trained encoder, a token's vector says more of its word than of its place.
        network.embeddings.word_embeddings.weight.mul_(4)
    save_network(network, folder)


def _write_llm(folder: Path) -> None:
    import torch
    from transformers import BertTokenizer, LlamaConfig, LlamaForCausalLM

    from bench.learn.encoders.network import save_network

    vocabulary = {token: id for id, token in enumerate((*TOKENS, "yes", "no"))}
    BertTokenizer(vocab=vocabulary, do_lower_case=True, chat_template=CHAT).save_pretrained(folder)
    sizes = {"vocab_size": len(vocabulary), "max_position_embeddings": 64, "initializer_range": 0.2, **SHAPE}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        save_network(LlamaForCausalLM(LlamaConfig.from_dict(sizes)), folder)


def tiny_encoder(cache: Cache) -> Path:
    """A BERT of one layer, which reads 64 tokens at once."""
    return cache.build("tiny-encoder", digest(versions.ENCODER, TOKENS), _write_encoder)


def tiny_llm(cache: Cache) -> Path:
    """A Llama of one layer with a chat template, which reads 64 tokens at once."""
    return cache.build("tiny-llm", digest(versions.ENCODER, TOKENS), _write_llm)
