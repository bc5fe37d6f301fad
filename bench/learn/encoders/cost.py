"""Estimates a pretrained model's time on a CPU, and refuses before any work starts if it would take days."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.core.features import FEATURISERS, FeatureOptions
from bench.learn.encoders.hub import ENCODER, LLM, public_name
from bench.learn.features.examples import step_characters
from bench.learn.features.words import token_limit
from bench.utils.arrays import Floats, covered
from bench.utils.cache import Cache
from bench.utils.cores import cores

LIMIT_HOURS = 36
CHARACTERS_A_TOKEN = 4
OPERATIONS_A_SECOND = 6e10
"""What one thread of a recent CPU sustains in single precision."""
TRAINING = 3
"""The cost of a training pass, in forward passes."""
EPOCHS_OF_A_MODEL = 50
"""A low guess: five seeds of ten epochs, and no tuning."""
QUESTION_TOKENS = 25
SMALL = {ENCODER: "google/bert_uncased_L-2_H-128_A-2", LLM: "google/flan-t5-small"}


def staged_epochs(examples: int) -> int:
    """Three epochs, as is usual for fine-tuning, and more where so few examples would give too few updates."""
    return int(np.clip(round(6000 / max(examples, 1)), 3, 12))


@dataclass(frozen=True)
class EncoderSize:
    layers: int
    width: int

    @staticmethod
    def of(encoder: Path) -> "EncoderSize":
        """Families name their sizes differently. One with yet other names is taken to be as large as BERT-base."""
        config = ENCODER.read(encoder / "config.json")
        config |= config.get("text_config") or {}
        layers = (config.get(name) for name in ("num_hidden_layers", "n_layers", "n_layer", "num_layers"))
        width = (config.get(name) for name in ("hidden_size", "dim", "n_embd", "d_model"))
        return EncoderSize(next(filter(None, layers), 12), next(filter(None, width), 768))

    @property
    def operations(self) -> float:
        """Floating-point operations for one token: the layers' matrix products, and attention over a chunk of 512."""
        return self.layers * self.width * (24 * self.width + 4 * 512)


def _token_vector_work(cohort: Cohort, options: FeatureOptions, tokens: Floats, width: int) -> tuple[float, list[str]]:
    """The work in tokens for each thread, and ways to cut it. Encoding uses every core, and training `threads`."""
    train = cohort.rows("train")
    start, stop = cohort.step_ranges(train)
    epoch = tokens[covered(start, stop)].sum()
    gigabytes = tokens.sum() * width * 2 / 1e9
    work, alternatives = tokens.sum() / max(cores(), options.threads), []
    if options.encoder_mode != "frozen":
        alternatives += ["use --encoder-mode frozen", "give more --threads"]
    if options.encoder_mode == "staged":
        work += TRAINING * tokens[stop - 1].sum() * staged_epochs(len(train)) / options.threads
    if options.encoder_mode == "end-to-end":
        work += TRAINING * epoch * EPOCHS_OF_A_MODEL / options.threads
    elif gigabytes > options.cache_gigabytes:
        work += (1 - options.cache_gigabytes / gigabytes) * epoch * EPOCHS_OF_A_MODEL / options.threads
        alternatives.append(f"let the cache keep all {gigabytes:,.0f} GB of token vectors (--cache-gigabytes)")
    if options.encoder_mode != "frozen":
        work *= cohort.folds  # Each fold trains its own encoder.
    return float(work), alternatives


def check_cost(cohort: Cohort, options: FeatureOptions, input: str = "encoder", cache: Cache | None = None) -> None:
    """Refuse an input whose pretrained model would take more than `LIMIT_HOURS` on this CPU."""
    if options.device != "cpu":
        return
    role, given = (LLM, options.llm) if FEATURISERS[input].pretrained == "llm" else (ENCODER, options.encoder)
    folder = role.required(given)
    size = EncoderSize.of(folder)
    tokens = np.minimum(step_characters(cohort, cache) / CHARACTERS_A_TOKEN + 2, token_limit(cohort, options))
    work, alternatives = float(tokens.sum()) / cores(), list[str]()
    if input == "encoder":
        work, alternatives = _token_vector_work(cohort, options, tokens, size.width)
    elif role == LLM:
        passes = len(cohort.label_names) if role.read(folder / "config.json").get("is_encoder_decoder") else 1
        work = passes * work + QUESTION_TOKENS * len(tokens) * len(cohort.label_names) / cores()
    hours = work * size.operations / OPERATIONS_A_SECOND / 3600
    if hours > LIMIT_HOURS:
        ways = ["use a GPU (--device cuda)", *alternatives, "read less of each step (--max-tokens)"]
        raise UserError(
            f"The {role.noun} {public_name(folder)} (about {tokens.sum() / 1e6:,.1f} million tokens) would take about"
            f" {hours / 24:,.1f} days on this CPU.",
            f"You can {'; '.join(ways)}; choose a smaller {role.option}, such as {SMALL[role]}; or run only models"
            f" that need no {role.noun}.",
        )
