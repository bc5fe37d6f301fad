"""Which fine-tuning a staged encoder comes from. On a GPU, two runs of it give different weights."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from bench.utils.cache import read_json, to_json

FILE = "staged.json"


@dataclass(frozen=True)
class StagedCheckpoint:
    """Kept beside the encoder, and beside the vectors that it gave."""

    digest: str
    """Of its weights."""
    remarks: list[str]

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(to_json(self))

    @staticmethod
    def load(folder: Path) -> StagedCheckpoint | None:
        return StagedCheckpoint(**read_json(folder / FILE)) if (folder / FILE).exists() else None
