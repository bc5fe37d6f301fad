"""The contract of a featuriser, which turns a cohort into one of a model's inputs, and the registry of featurisers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from bench.core.privacy import MIN_PATIENTS

if TYPE_CHECKING:
    from bench.core.cohort import Cohort
    from bench.core.inputs import Input
    from bench.core.traits import TrainingLayout
    from bench.utils.cache import Cache

Reads = Literal["notes", "structured", "both"]
Profile = Literal["quick", "full"]
EncoderMode = Literal["frozen", "staged", "end-to-end"]


@dataclass(frozen=True)
class FeatureOptions:
    terminology: Path | None = None
    encoder: Path | None = None
    """The encoder's folder on this machine, fetched before any job starts."""
    encoder_mode: EncoderMode = "frozen"
    llm: Path | None = None
    """The folder of an instruction model, fetched in the same way."""
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """What labels mean, by their names, for the questions to that model."""
    max_tokens: int = 2048
    """The most words, and the most encoder tokens, that are read of a step."""
    cache_gigabytes: float = 50.0
    """The disk budget for one cohort's token vectors."""
    device: str = "cpu"
    threads: int = 1
    min_people: int = MIN_PATIENTS
    """A term of the data may be used only if so many training people have it."""
    profile: Profile = "full"


class Featuriser(ABC):
    """Makes one input. Learning is separate from applying, so that a stored run can score new data.

    Each fold calls both. Work that does not depend on the split belongs in `cache`, under a key made from its content.
    """

    reading = "any"
    """Which mentions of a term it keeps, so that an explanation marks only those: see `bench.text.readings`."""

    def __init__(self, options: FeatureOptions, cache: Cache) -> None:
        self.options, self.cache = options, cache

    @abstractmethod
    def learn(self, cohort: Cohort, folder: Path) -> None:
        """Write all that `apply` needs. It may be exported, so it holds no note or id.

        It learns from training examples, and never from test examples. Only `ngrams` reads validation notes too.
        """

    @abstractmethod
    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        """Write the features of the whole cohort, and return remarks for the board.

        It reads neither labels nor splits. Of the options, it reads only `terminology`, `cache_gigabytes`, `device`
        and `threads`.
        """

    @abstractmethod
    def open(self, learned: Path, applied: Path) -> Input:
        """The features that `apply` wrote, mapped from disk."""

    def terms(self, learned: Path) -> tuple[str, ...]:
        """The terms that `learn` took from the data, for review before an export is shared."""
        return ()


@dataclass(frozen=True)
class FeaturiserCard:
    """What is known of a featuriser without importing it."""

    target: str
    """`module:Class`"""
    needs: str = "text"
    """What the data must have: one of the kinds that `data_kinds` gives."""
    reads: Literal["notes", "structured"] = "notes"
    concepts: bool = False
    """Whether its terms are concept ids when there is a terminology."""
    pretrained: Literal["", "encoder", "llm"] = ""
    """The option that names the pretrained model that it runs. With one, it learns no terms from the data."""
    by_profile: bool = False
    """Whether it does less work under the profile `quick`."""


FEATURISERS = {
    "observations": FeaturiserCard(
        "bench.learn.features.concepts:ObservationFeaturiser", needs="observations", concepts=True
    ),
    "unnegated": FeaturiserCard("bench.learn.features.concepts:UnnegatedFeaturiser", concepts=True),
    "mentions": FeaturiserCard("bench.learn.features.concepts:MentionFeaturiser", concepts=True),
    "words": FeaturiserCard("bench.learn.features.words:WordFeaturiser"),
    "word_vectors": FeaturiserCard("bench.learn.features.word_vectors:WordVectorFeaturiser", by_profile=True),
    "affixes": FeaturiserCard("bench.learn.features.affixes:AffixFeaturiser"),
    "ngrams": FeaturiserCard("bench.learn.features.ngrams:NgramFeaturiser"),
    "text": FeaturiserCard("bench.learn.features.raw_text:TextFeaturiser"),
    "encoder": FeaturiserCard("bench.learn.encoders.featuriser:EncoderFeaturiser", pretrained="encoder"),
    "embeddings": FeaturiserCard("bench.learn.encoders.embeddings:EmbeddingFeaturiser", pretrained="encoder"),
    "llm_logits": FeaturiserCard("bench.learn.encoders.llm_logits:LlmLogitFeaturiser", pretrained="llm"),
    "structured": FeaturiserCard(
        "bench.learn.features.structured.featuriser:StructuredFeaturiser", needs="structured data", reads="structured"
    ),
}
"""By the name that a model's card gives among its `inputs`."""


def data_kinds(layout: TrainingLayout) -> set[str]:
    """What a cohort has for featurisers to read. Observations are found in its text, or given in place of text."""
    kinds = {
        "text": layout.has_notes and layout.has_text,
        "observations": layout.has_notes,
        "structured data": layout.has_structured,
    }
    return {kind for kind, present in kinds.items() if present}


def missing_data(inputs: Iterable[str], layout: TrainingLayout) -> str:
    """Why a model with these inputs cannot run on a cohort. It is empty if the model can."""
    lacking = sorted({FEATURISERS[name].needs for name in inputs} - data_kinds(layout))
    return f"It reads {' and '.join(lacking)}, and this data has none." if lacking else ""


def pretrained_read(inputs: Iterable[str]) -> set[str]:
    """Which of `encoder` and `llm` a model with these inputs needs."""
    return {role for name in inputs if (role := FEATURISERS[name].pretrained)}


def what_is_read(inputs: Iterable[str]) -> Reads | None:
    """What a model with these inputs reads. It is None for a model with no inputs, such as a control."""
    return read_together(FEATURISERS[name].reads for name in inputs)


def read_together(parts: Iterable[Reads | None]) -> Reads | None:
    """What several inputs or models read between them."""
    kinds = {part for part in parts if part}
    return "both" if len(kinds) > 1 else next(iter(kinds), None)
