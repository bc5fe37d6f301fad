"""Estimates a text encoder's time on a CPU, and refuses before any work starts if it would take days."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.core.examples import ranges
from bench.core.features import FeatureOptions
from bench.learn.encoders.hub import unusable
from bench.learn.features.examples import step_characters
from bench.learn.features.words import token_limit
from bench.utils.cache import read_json
from bench.utils.cores import cores

LIMIT_HOURS = 36
CHARACTERS_A_TOKEN = 4
OPERATIONS_A_SECOND = 6e10
"""What one thread of a recent CPU sustains in single precision."""
TRAINING = 3
"""The cost of a training pass, in forward passes."""
EPOCHS_OF_A_MODEL = 50
"""A low guess: five seeds of ten epochs, and no tuning."""


def staged_epochs(examples: int) -> int:
    """Three epochs, as is usual for fine-tuning, and more where so few examples would give too few updates."""
    return int(np.clip(round(6000 / max(examples, 1)), 3, 12))


@dataclass(frozen=True)
class EncoderSize:
    layers: int
    width: int

    @staticmethod
    def of(encoder: Path) -> "EncoderSize":
        try:
            config = read_json(encoder / "config.json")
        except (OSError, ValueError):
            raise unusable(encoder, "its config.json cannot be read") from None
        # DistilBERT has its own names. A family with yet others is taken to be as large as BERT-base.
        return EncoderSize(
            config.get("num_hidden_layers", config.get("n_layers", 12)),
            config.get("hidden_size", config.get("dim", 768)),
        )

    @property
    def operations(self) -> float:
        """Floating-point operations for one token: the layers' matrix products, and attention over a chunk of 512."""
        return self.layers * self.width * (24 * self.width + 4 * 512)


def check_cost(cohort: Cohort, options: FeatureOptions) -> None:
    if options.encoder is None or options.device != "cpu":
        return
    size = EncoderSize.of(options.encoder)
    tokens = np.minimum(step_characters(cohort) / CHARACTERS_A_TOKEN + 2, token_limit(cohort, options))
    train = cohort.rows("train")
    start, stop = (cohort.examples[name].to_numpy()[train] for name in ("start", "stop"))
    epoch = tokens[np.unique(ranges(start, stop))].sum()
    gigabytes = tokens.sum() * size.width * 2 / 1e9

    # Work is counted in tokens for each thread. Filling the cache uses every core, and training the threads of a fit.
    work, alternatives = tokens.sum() / max(cores(), options.threads), ["use a GPU (--device cuda)"]
    if options.encoder_mode != "frozen":
        alternatives.append("use --encoder-mode frozen")
    if options.encoder_mode == "staged":
        work += TRAINING * tokens[stop - 1].sum() * staged_epochs(len(train)) / options.threads
    if options.encoder_mode == "end-to-end":
        work += TRAINING * epoch * EPOCHS_OF_A_MODEL / options.threads
    elif gigabytes > options.cache_gigabytes:
        work += (1 - options.cache_gigabytes / gigabytes) * epoch * EPOCHS_OF_A_MODEL / options.threads
        alternatives.append(f"let the cache keep all {gigabytes:,.0f} GB of token vectors (--cache-gigabytes)")

    if options.encoder_mode != "frozen":
        work *= cohort.folds  # Each fold trains its own encoder.
    hours = work * size.operations / OPERATIONS_A_SECOND / 3600
    if hours > LIMIT_HOURS:
        raise UserError(
            f"The text encoder ({options.encoder_mode}, about {tokens.sum() / 1e6:,.1f} million tokens) would take"
            f" about {hours / 24:,.1f} days on this CPU with --threads {options.threads}.",
            f"You can {'; '.join(alternatives)}; give more --threads; read less of each step (--max-tokens); choose a"
            " smaller --encoder, such as google/bert_uncased_L-2_H-128_A-2; or run only models that need no encoder.",
        )
