"""Tiny pretrained models of several kinds, with a byte-pair tokenizer in which a space belongs to the next word."""

import json

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from tests.learn.encoders.families import FAMILIES, SMALL

WORDS = "fever cough rash pain yes no Yes No query passage Clinical notes Does this patient have Answer or user bot"
DECODER = {**SMALL, "num_key_value_heads": 1, "head_dim": 16, "max_position_embeddings": 96, "initializer_range": 0.3}
KINDS = {
    "bert": (transformers.AutoModel, FAMILIES["bert"], "<s> $A </s>"),
    "qwen3": (transformers.AutoModelForCausalLM, DECODER, "$A </s>"),
    "gemma2": (transformers.AutoModelForCausalLM, {**DECODER, "sliding_window": 8}, "<s> $A"),
    "gpt2": (transformers.AutoModelForCausalLM, {"n_embd": 32, "n_layer": 1, "n_head": 2, "n_positions": 96}, "$A"),
    "mamba": (transformers.AutoModelForCausalLM, {"hidden_size": 16, "num_hidden_layers": 1}, "$A"),
    "t5": (
        transformers.AutoModelForSeq2SeqLM,
        {"d_model": 32, "d_ff": 32, "d_kv": 16, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0},
        "$A </s>",
    ),
}
CHAT = "<s>user\n{{ messages[0].content }}</s>\n{% if add_generation_prompt %}<s>bot\n{% endif %}"


def tiny_model(kind, folder, seed=0, **of_tokenizer):
    maker, sizes, template = KINDS[kind]
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet, marks = pre_tokenizers.ByteLevel.alphabet(), ["<pad>", "<s>", "</s>"]
    trainer = trainers.BpeTrainer(initial_alphabet=alphabet, special_tokens=marks, show_progress=False)
    tokenizer.train_from_iterator([WORDS, *WORDS.split(), " fever"], trainer)
    tokenizer.post_processor = processors.TemplateProcessing(template, special_tokens=[("<s>", 1), ("</s>", 2)])
    named = {"pad_token": "<pad>", "eos_token": "</s>", **of_tokenizer}
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **named).save_pretrained(folder)
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(kind, vocab_size=tokenizer.get_vocab_size(), **sizes)
    maker.from_config(config).save_pretrained(folder)
    return folder


def write_json(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))


def with_modules(folder, pooling, *later):
    """Add the files of sentence-transformers: a pooling configuration, and the kinds of the modules after it."""
    kinds = ["Transformer", "Pooling", *later]
    modules = [{"type": f"sentence_transformers.models.{k}", "path": f"{n}_{k}" * (n > 0)} for n, k in enumerate(kinds)]
    write_json(folder / "modules.json", modules)
    write_json(folder / "1_Pooling" / "config.json", pooling)
    return folder
