"""A step as the token vectors of a text encoder."""

from __future__ import annotations

from pathlib import Path

from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.core.features import Featuriser
from bench.core.model import FitContext
from bench.learn.encoders.checkpoint import StagedCheckpoint
from bench.learn.encoders.chunking import ChunkingConfig, write_tokens
from bench.learn.encoders.hub import unusable
from bench.learn.encoders.vectors import TokenVectors, write_vectors
from bench.learn.features.notes import notes_file
from bench.learn.features.vocabulary import write_vocabulary
from bench.learn.features.words import token_limit


class EncoderFeaturiser(Featuriser):
    def learn(self, cohort: Cohort, folder: Path) -> None:
        """Keep a copy of the encoder, so that a stored run needs neither the network nor the original folder."""
        from bench.learn.encoders.network import load_network, load_tokenizer, save_network

        notes_file(cohort)
        source = self.options.encoder
        if source is None:
            raise UserError("This model needs a text encoder.", "Give --encoder a Hugging Face name or a folder.")
        network = load_network(source)
        tokenizer, reach = load_tokenizer(source, network)
        probe = tokenizer.encode("a")
        text = [place for place, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        limit = token_limit(cohort, self.options)
        config = ChunkingConfig(
            chunk=min(reach, limit),
            limit=limit,
            opening=probe.ids[: text[0]],
            closing=probe.ids[text[-1] + 1 :],
            width=network.config.hidden_size,
            letters_only=cohort.traits.letters_only,
            trainable=self.options.encoder_mode != "frozen",
        )
        if not config.marks:
            raise unusable(source, "it puts no token such as [CLS] around a text, as encoders do")
        if config.chunk <= config.marks:
            raise UserError(f"{limit} tokens leave no room for text.", "Raise --max-tokens.")
        config.save(folder)
        save_network(network, folder)
        tokenizer.save(str(folder / "tokenizer.json"))
        write_vocabulary(folder, (tokenizer.id_to_token(id) or "" for id in range(network.config.vocab_size)))
        if self.options.encoder_mode == "staged":
            from bench.learn.encoders.staged import fine_tune

            fine_tune(folder, cohort, self.options)

    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        from bench.learn.neural.device import Device

        remarks = write_tokens(learned, cohort, folder)
        if staged := StagedCheckpoint.load(learned):
            staged.save(folder)
            remarks += staged.remarks
        with Device.of(FitContext(0, self.options.device, self.options.threads)).working():
            return remarks + write_vectors(learned, folder, self.options.cache_gigabytes, self.options.device)

    def open(self, learned: Path, applied: Path) -> TokenVectors:
        return TokenVectors.open(learned, applied, self.options.device)
