"""How an encoder reads a step: its tokens, in chunks that each fit the encoder."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from itertools import chain, pairwise, takewhile
from operator import eq
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bench.core import versions
from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.learn.features.notes import Truncation, by_step, note_texts, notes_file, step_notes, steps_key
from bench.learn.features.ragged import RaggedArray, write_ragged
from bench.learn.features.reuse import share_files
from bench.utils.arrays import Ints, ranges
from bench.utils.cache import Cache
from bench.utils.serialise import digest, read_json, to_json

if TYPE_CHECKING:
    from tokenizers import Tokenizer


def special_tokens(tokenizer: Tokenizer) -> tuple[list[int], list[int]]:
    """The tokens that a tokenizer puts before and after a text."""
    probe = tokenizer.encode("a")
    text = [place for place, sequence in enumerate(probe.sequence_ids) if sequence is not None]
    return probe.ids[: text[0]], probe.ids[text[-1] + 1 :]


def token_ids(tokenizer: Tokenizer, text: str) -> list[int]:
    return list(tokenizer.encode(text, add_special_tokens=False).ids)


def split(lists: RaggedArray, size: int) -> tuple[RaggedArray, Ints]:
    """The lists in pieces of `size` values, and each list's number of pieces. An empty list is one empty piece."""
    counts = np.maximum(-(-lists.lengths // size), 1)
    starts = np.repeat(lists.offsets[:-1], counts) + size * ranges(np.zeros_like(counts), counts)
    return RaggedArray(lists.values, np.append(starts, lists.offsets[-1])), counts


def padded_batches(
    chunks: RaggedArray, tokens: int, multiple: int, longest: int
) -> Iterator[tuple[Ints, Ints, NDArray[np.bool_]]]:
    """Batches of about so many tokens: the chunks' numbers, their ids padded on the right, and the mask of real ids.

    A chunk's padded length is the next `multiple`, up to `longest`, whatever else is in its batch. An empty chunk is in
    no batch.
    """
    lengths = chunks.lengths
    padded = np.minimum(-(-lengths // multiple) * multiple, longest)
    for length in np.unique(padded[padded > 0]):
        alike, size = np.flatnonzero(padded == length), max(tokens // int(length), 1)
        for rows in np.split(alike, range(size, len(alike), size)):
            mask = np.arange(length) < lengths[rows, None]
            ids = np.zeros(mask.shape, np.int64)
            ids[mask] = chunks.take(rows).values
            yield rows, ids, mask


@dataclass(frozen=True)
class ChunkingConfig:
    """How a step is cut into chunks for one encoder. It is stored beside the encoder's copy."""

    chunk: int
    """Tokens in every chunk but a step's last, counting `opening` and `closing`."""
    limit: int
    """The most tokens of a step, counted in the same way."""
    opening: list[int]
    closing: list[int]
    """The tokens that the encoder expects around a text, such as [CLS] and [SEP]."""
    width: int
    letters_only: bool
    trainable: bool
    """Whether each model trains a copy of the encoder, as in `end-to-end` mode."""
    prompt: str = ""
    """The text at the end of `opening`. A note is tokenised after it, since that can change the note's first token."""

    def __post_init__(self) -> None:
        if self.chunk <= self.marks:
            raise UserError(f"{self.chunk} tokens leave no room for text.", "Raise --max-tokens.")

    def save(self, folder: Path) -> None:
        (folder / "reading.json").write_text(to_json(self))

    @staticmethod
    def load(folder: Path) -> ChunkingConfig:
        return ChunkingConfig(**read_json(folder / "reading.json"))

    @property
    def marks(self) -> int:
        """The number of special tokens in each chunk."""
        return len(self.opening) + len(self.closing)

    @property
    def room(self) -> int:
        """The most tokens of text in a step."""
        whole, rest = divmod(self.limit, self.chunk)
        return whole * (self.chunk - self.marks) + max(rest - self.marks, 0)

    def in_chunks(self, steps: RaggedArray) -> RaggedArray:
        """Each step's chunks one after another, with the special tokens around each chunk."""
        pieces, counts = split(steps, self.chunk - self.marks)
        marked = RaggedArray.of(
            np.empty(len(pieces.values) + len(pieces) * self.marks, np.int32), pieces.lengths + self.marks
        )
        start, stop = marked.offsets[:-1] + len(self.opening), marked.offsets[1:] - len(self.closing)
        marked.values[ranges(start, stop)] = pieces.values
        marked.values[ranges(marked.offsets[:-1], start)] = np.tile(self.opening, len(pieces))
        marked.values[ranges(stop, marked.offsets[1:])] = np.tile(self.closing, len(pieces))
        return RaggedArray.of(marked.values, steps.lengths + counts * self.marks)


def text_hashes(tokens: RaggedArray) -> NDArray[np.bytes_]:
    """A hash of each step's tokens."""
    return np.array(
        [sha256(tokens.values[start:stop].data).digest() for start, stop in pairwise(tokens.offsets)], "S16"
    )


def tokens_key(learned: Path, cohort: Cohort, cache: Cache) -> str:
    """A key for the tokens of every step. It does not depend on the encoder's weights or on the split."""
    from bench.text import rules_key

    config, tokenizer = (
        replace(ChunkingConfig.load(learned), trainable=False),
        cache.content(learned / "tokenizer.json"),
    )
    return digest(versions.ENCODER, rules_key(), config, tokenizer, steps_key(cohort, cache))


def write_tokens(learned: Path, cohort: Cohort, cache: Cache, folder: Path) -> list[str]:
    """Put every step's tokens in `folder`, and return remarks on what was cut off."""
    key = tokens_key(learned, cohort, cache)
    return share_files(cache, "tokens", key, partial(_tokenise, learned, cohort), folder)


def _after(prompt: list[int], ids: list[int]) -> list[int]:
    """The ids from the first that is not the prompt's. The prompt's last token may have merged with the text."""
    shared = sum(takewhile(bool, map(eq, prompt, ids)))
    return ids[shared:] if shared else ids


def _tokenise(learned: Path, cohort: Cohort, folder: Path) -> list[str]:
    from tokenizers import Tokenizer

    from bench import text

    config, steps = ChunkingConfig.load(learned), step_notes(cohort)
    tokenizer = Tokenizer.from_file(str(learned / "tokenizer.json"))
    tokenizer.encode_special_tokens = True  # "[SEP]" in a note is text
    prompt = token_ids(tokenizer, config.prompt.rstrip())

    def notes() -> Iterator[tuple[Ints, RaggedArray]]:
        for ids, texts in note_texts(notes_file(cohort), steps.values):
            cleaned = (text.letters_only if config.letters_only else text.clean)(texts).to_pylist()
            encodings = tokenizer.encode_batch_fast([config.prompt + one for one in cleaned], add_special_tokens=False)
            tokens = [_after(prompt, encoding.ids) for encoding in encodings]
            yield ids, RaggedArray.of(np.fromiter(chain(*tokens), np.int32), np.fromiter(map(len, tokens), np.int64))

    cut = Truncation(config.room)
    write_ragged(folder, (config.in_chunks(cut(part)) for part in by_step(steps, notes(), np.int32, folder)))
    return cut.remarks(config.limit, "encoder tokens")
