"""The contract of a featuriser, which turns a cohort's steps into one of a model's inputs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from bench.core.cohort import Cohort
    from bench.core.examples import Encoded, Terms
    from bench.utils.cache import Cache

EncoderMode = Literal["frozen", "staged", "end-to-end"]


@dataclass(frozen=True)
class FeatureOptions:
    terminology: Path | None = None
    encoder: Path | None = None
    """The encoder's folder on this machine, fetched before any job starts."""
    encoder_mode: EncoderMode = "frozen"
    max_tokens: int = 2048
    """The most words, and the most encoder tokens, that are read of a step."""
    cache_gigabytes: float = 50.0
    """The disk budget for one cohort's token vectors."""
    device: str = "cpu"
    threads: int = 1


class Featuriser(ABC):
    """Learning and applying are apart, so that a stored run can score new notes."""

    def __init__(self, options: FeatureOptions, cache: Cache) -> None:
        self.options, self.cache = options, cache

    @abstractmethod
    def learn(self, cohort: Cohort, folder: Path) -> None:
        """Write all that `apply` needs, learned from training examples alone. It may be exported: no note, no id."""

    @abstractmethod
    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        """Write the features of every step, and return remarks for the board. It reads neither labels nor splits,
        and of the options only `terminology`, `cache_gigabytes`, `device` and `threads`."""

    @abstractmethod
    def open(self, learned: Path, applied: Path) -> Terms | Encoded:
        """The features, mapped from disk."""
