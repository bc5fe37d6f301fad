"""The outcome of tuning one model in one fold, as the store keeps it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.utils.serialise import read_json, to_json, typed


@dataclass(frozen=True)
class Study:
    settings: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    remarks: list[str] = field(default_factory=list)

    def save(self, folder: Path) -> None:
        (folder / "study.json").write_text(to_json(self))

    @classmethod
    def load(cls, folder: Path) -> "Study":
        return typed(read_json(folder / "study.json"), cls)
