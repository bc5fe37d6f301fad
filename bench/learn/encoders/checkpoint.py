"""Identifies the weights of a fine-tuned (`staged`) encoder. On a GPU, two fine-tunings give different weights."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from bench.utils.serialise import read_json, to_json

FILE = "staged.json"


@dataclass(frozen=True)
class StagedCheckpoint:
    """Stored with the encoder and with its vectors, so that vectors and fits made with other weights are refused."""

    digest: str
    """A hash of the encoder's weights."""
    remarks: list[str]

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(to_json(self))

    @staticmethod
    def load(folder: Path) -> StagedCheckpoint | None:
        return StagedCheckpoint(**read_json(folder / FILE)) if (folder / FILE).exists() else None
