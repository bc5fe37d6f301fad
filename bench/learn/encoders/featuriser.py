"""A step as the token vectors of a text encoder."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np

from bench.core import versions
from bench.core.cohort import Cohort
from bench.core.features import Featuriser
from bench.core.model import FitContext
from bench.learn.encoders.checkpoint import StagedCheckpoint
from bench.learn.encoders.chunking import ChunkingConfig, special_tokens, tokens_key, write_tokens
from bench.learn.encoders.hub import ENCODER
from bench.learn.encoders.vectors import TokenVectors, write_vectors
from bench.learn.features.notes import notes_file
from bench.learn.features.ragged import RaggedArray
from bench.learn.features.reuse import share_files
from bench.learn.features.vocabulary import write_vocabulary
from bench.learn.features.words import token_limit
from bench.utils.serialise import digest


def _copy_encoder(source: Path, limit: int, letters_only: bool, trainable: bool, folder: Path) -> None:
    """Write the encoder's weights, its tokenizer and vocabulary, and how a step is cut into chunks for it."""
    from bench.learn.encoders.network import first_position, load_network, load_tokenizer, reach, save_network

    network = load_network(source)
    loaded = load_tokenizer(source, network.config, ENCODER)
    tokenizer, most = loaded.backend_tokenizer, reach(network.config, loaded.model_max_length, first_position(network))
    opening, closing = special_tokens(tokenizer)
    if not (opening or closing):
        raise ENCODER.unusable(source, "it puts no token such as [CLS] around a text, as encoders do")
    width = network.config.hidden_size
    config = ChunkingConfig(min(most, limit), limit, opening, closing, width, letters_only, trainable)
    config.save(folder)
    save_network(network, folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    write_vocabulary(folder, (tokenizer.id_to_token(id) or "" for id in range(network.config.vocab_size)))


class EncoderFeaturiser(Featuriser):
    """Tokens are made once for all folds. So are the encoder's copy and its vectors, unless each fold fine-tunes it."""

    def learn(self, cohort: Cohort, folder: Path) -> None:
        """Keep a copy of the encoder, so that a stored run needs neither the network nor the original folder."""
        notes_file(cohort)
        source, mode = ENCODER.required(self.options.encoder), self.options.encoder_mode
        settings = token_limit(cohort, self.options), cohort.traits.letters_only, mode != "frozen"
        if mode == "staged":
            from bench.learn.encoders.staged import fine_tune

            _copy_encoder(source, *settings, folder)
            fine_tune(folder, cohort, self.options, self.cache)
        else:
            key = digest(versions.ENCODER, self.cache.content(source), settings)
            share_files(self.cache, "encoders", key, partial(_copy_encoder, source, *settings), folder)

    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        options, remarks = self.options, write_tokens(learned, cohort, self.cache, folder)
        if staged := StagedCheckpoint.load(learned):
            staged.save(folder)
            remarks += staged.remarks

        def encode(files: Path) -> list[str]:
            from bench.learn.neural.device import Device

            tokens = RaggedArray.open(folder, np.int32)
            with Device.of(FitContext(0, options.device, options.threads)).working():
                return write_vectors(learned, tokens, files, options.cache_gigabytes, options.device)

        text = tokens_key(learned, cohort, self.cache)
        key = digest(text, self.cache.content(learned), options.cache_gigabytes, options.device)
        return remarks + share_files(self.cache, "token-vectors", key, encode, folder)

    def open(self, learned: Path, applied: Path) -> TokenVectors:
        return TokenVectors.open(learned, applied, self.options.device)
