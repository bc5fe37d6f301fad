"""Reads from an instruction model how likely its answer is to begin with yes, and how likely with no."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from bench.learn.encoders.chunking import ChunkingConfig, padded_batches, special_tokens, split, token_ids
from bench.learn.encoders.frozen import PAD_TO, precision, tokens_in_batch
from bench.learn.encoders.hub import LLM
from bench.learn.encoders.network import load_config, load_language_model, load_tokenizer, reach
from bench.learn.features.ragged import RaggedArray
from bench.utils.arrays import Floats, Ints, offsets_of
from bench.utils.serialise import read_json, to_json

NOTES = "\ue000"
"""Marks the place of the notes while the prompt goes through a chat template."""


@dataclass(frozen=True)
class Questions:
    endings: list[list[int]]
    """For each label, the tokens that follow the notes."""
    yes: list[int]
    no: list[int]
    """The tokens that are one of these words, in any usual spelling."""


def _spellings(tokenizer: Any, word: str) -> list[int]:
    spelled = (
        token_ids(tokenizer.backend_tokenizer, space + each) for each in (word, word.title()) for space in ("", " ")
    )
    return sorted({ids[0] for ids in spelled if len(ids) == 1} - {tokenizer.unk_token_id})


def _around_notes(tokenizer: Any, message: str, causal: bool) -> tuple[list[int], list[int]]:
    """The tokens before and after the notes, up to where the answer begins."""
    opening, closing = special_tokens(tokenizer.backend_tokenizer)
    if tokenizer.chat_template:  # It writes the special tokens itself.
        chat, opening, closing = [{"role": "user", "content": message}], [], []
        message = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    elif causal:
        message, closing = message + "\nAnswer:", []
    before, _, after = message.partition(NOTES)
    backend = tokenizer.backend_tokenizer
    return opening + token_ids(backend, before.rstrip()), token_ids(backend, after) + closing


def write_prompts(
    source: Path, prompt: str, questions: Sequence[str], limit: int, letters_only: bool, folder: Path
) -> None:
    """Write all that `YesNoScorer` and `write_tokens` need, but for the weights."""
    config = load_config(source, LLM)
    tokenizer = load_tokenizer(source, config, LLM)
    messages = (prompt.format(notes=NOTES, question=question) for question in questions)
    openings, endings = zip(
        *(_around_notes(tokenizer, m, not config.is_encoder_decoder) for m in messages), strict=True
    )
    asked = Questions(list(endings), _spellings(tokenizer, "yes"), _spellings(tokenizer, "no"))
    if not (asked.yes and asked.no):
        raise LLM.unusable(source, "its vocabulary has no token for yes, or none for no")
    room = reach(config, tokenizer.model_max_length) - max(map(len, endings))
    if room <= len(openings[0]):
        raise LLM.unusable(source, "a question leaves it no room for notes")
    width = config.get_text_config().hidden_size
    # Each note starts on a new line.
    ChunkingConfig(min(room, limit), limit, openings[0], [], width, letters_only, False, "\n").save(folder)
    (folder / "questions.json").write_text(to_json(asked))
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))


class _SomeTokens(nn.Module):
    """A model's head for a few tokens, in fp32: bfloat16 would round different answers to the same value."""

    def __init__(self, head: nn.Linear, tokens: list[int]) -> None:
        super().__init__()
        self.weight = nn.Parameter(head.weight[tokens].float())
        self.bias = None if head.bias is None else nn.Parameter(head.bias[tokens].float())

    def forward(self, hidden: Tensor) -> Tensor:
        return nn.functional.linear(hidden.float(), self.weight, self.bias)


class YesNoScorer:
    """Steps' tokens -> [steps, labels] log P(yes) - log P(no). A step of several chunks has their highest."""

    def __init__(self, learned: Path, device: str) -> None:
        self.config, self.questions = ChunkingConfig.load(learned), Questions(**read_json(learned / "questions.json"))
        self.network, self.device = (
            load_language_model(learned, precision(device, self.config.width)),
            torch.device(device),
        )
        answers = [*self.questions.yes, *self.questions.no]
        self.network.set_output_embeddings(_SomeTokens(self.network.get_output_embeddings(), answers))
        self.network.to(device).eval()

    @torch.inference_mode()
    def __call__(self, steps: RaggedArray) -> Floats:
        chunks, counts = split(steps, self.config.chunk)
        causal = not self.network.config.is_encoder_decoder
        goes_on = causal and self._keys_and_values(torch.tensor([self.config.opening], device=self.device))
        read = self._notes_once if goes_on else self._whole_prompts
        log_odds = np.empty((len(chunks), len(self.questions.endings)), np.float32)
        for rows, label, logits in read(chunks):
            yes, no = logits[:, -1].tensor_split([len(self.questions.yes)], 1)
            log_odds[rows, label] = (yes.logsumexp(1) - no.logsumexp(1)).cpu().numpy()
        return np.maximum.reduceat(log_odds, offsets_of(counts)[:-1])

    def _batches(self, chunks: RaggedArray, multiple: int) -> Iterator[tuple[Ints, Tensor, Tensor]]:
        longest = self.config.chunk + max(map(len, self.questions.endings))
        for rows, ids, mask in padded_batches(chunks, tokens_in_batch(self.device), multiple, longest):
            yield rows, torch.from_numpy(ids).to(self.device), torch.from_numpy(mask).to(self.device)

    def _keys_and_values(self, ids: Tensor) -> dict[str, DynamicCache]:
        """The cached keys and values of these tokens, as an argument of the network. Empty if it has other state."""
        kept = {name: one for name, one in self.network(ids, use_cache=True).items() if type(one) is DynamicCache}
        kinds = {type(layer) for one in kept.values() for layer in one.layers}
        return kept if kinds <= {DynamicLayer, DynamicSlidingWindowLayer} else {}

    def _notes_once(self, chunks: RaggedArray) -> Iterator[tuple[Ints, int, Tensor]]:
        """Each question goes on from the keys and values of the notes. Nothing is padded."""
        for rows, ids, _ in self._batches(chunks, 1):
            past = self._keys_and_values(ids)
            for label, ending in enumerate(self.questions.endings):
                question = ids.new_tensor(ending).expand(len(rows), -1)
                yield rows, label, self.network(question, use_cache=True, **deepcopy(past)).logits

    def _whole_prompts(self, chunks: RaggedArray) -> Iterator[tuple[Ints, int, Tensor]]:
        """For an encoder-decoder, where the question changes how the notes are read, and for a recurrent model."""
        config = self.network.config
        for label, ending in enumerate(self.questions.endings):
            values = np.insert(chunks.values, np.repeat(chunks.offsets[1:], len(ending)), np.tile(ending, len(chunks)))
            prompts = RaggedArray.of(values, chunks.lengths + len(ending))
            for rows, ids, mask in self._batches(prompts, PAD_TO if config.is_encoder_decoder else 1):
                given = {"input_ids": ids, "attention_mask": mask}
                if config.is_encoder_decoder:
                    given["decoder_input_ids"] = ids.new_full((len(rows), 1), config.decoder_start_token_id)
                yield rows, label, self.network(**given, use_cache=False).logits
