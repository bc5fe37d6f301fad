"""How an encoder reads a step: its tokens, in chunks that each fit the encoder."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from bench.core import versions
from bench.core.cohort import Cohort
from bench.core.examples import Ints, ranges
from bench.learn.features.notes import Truncation, by_step, note_texts, notes_file, step_notes, steps_key
from bench.learn.features.ragged import RaggedArray, write_ragged
from bench.learn.features.reuse import share_files
from bench.utils.cache import Cache, digest, read_json, to_json


def split(lists: RaggedArray, size: int) -> tuple[RaggedArray, Ints]:
    """The lists in pieces of `size` values, and each list's number of pieces. An empty list is one empty piece."""
    counts = np.maximum(-(-lists.lengths // size), 1)
    starts = np.repeat(lists.offsets[:-1], counts) + size * ranges(np.zeros_like(counts), counts)
    return RaggedArray(lists.values, np.append(starts, lists.offsets[-1])), counts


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


def _tokenise(learned: Path, cohort: Cohort, folder: Path) -> list[str]:
    from tokenizers import Tokenizer

    from bench import text

    config, steps = ChunkingConfig.load(learned), step_notes(cohort)
    tokenizer = Tokenizer.from_file(str(learned / "tokenizer.json"))
    tokenizer.encode_special_tokens = True  # "[SEP]" in a note is text

    def notes() -> Iterator[tuple[Ints, RaggedArray]]:
        for ids, texts in note_texts(notes_file(cohort), steps.values):
            cleaned = (text.letters_only if config.letters_only else text.clean)(texts).to_pylist()
            tokens = [encoding.ids for encoding in tokenizer.encode_batch_fast(cleaned, add_special_tokens=False)]
            yield ids, RaggedArray.of(np.fromiter(chain(*tokens), np.int32), np.fromiter(map(len, tokens), np.int64))

    cut = Truncation(config.room)
    write_ragged(folder, (config.in_chunks(cut(part)) for part in by_step(steps, notes(), np.int32, folder)))
    return cut.remarks(config.limit, "encoder tokens")
