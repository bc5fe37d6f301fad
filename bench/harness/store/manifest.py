"""A board's manifest names each row's current result. `publish`, `predict` and `status` read it, never a key."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from bench.core.errors import UserError
from bench.core.model import Input
from bench.core.results import BoardMetadata, Count
from bench.harness.store.folder import Store
from bench.utils.cache import digest, read_json, to_json, write_atomically


@dataclass(frozen=True)
class StoredRow:
    status: Literal["ok", "failed", "skipped"]
    reason: str = ""
    control: bool = False
    ablation_of: str | None = None
    target: str = ""
    """The model's class, as the registry loads it. Empty for a blend."""
    settings: dict[str, Any] = field(default_factory=dict)
    study: str = ""
    fits: list[str] = field(default_factory=list)
    """A key for each seed."""
    timing: str = ""
    featurisers: dict[Input, str] = field(default_factory=dict)
    encoder_hash: str = ""
    members: list[str] = field(default_factory=list)
    """The rows that a blend is made of."""


@dataclass(frozen=True)
class Manifest:
    head: dict[str, Any]
    """The fields of the board's head that do not depend on its rows."""
    answers: str
    data: str
    """A hash of the source's content."""
    origin: str
    """A hash of the source's paths, and of the columns that were chosen."""
    task: str
    """The task as it was asked for, without any folder."""
    flags: str
    """The options that make the board again."""
    task_options: dict[str, Any]
    terminology_hash: str | None
    verb: Literal["run", "predict"] = "run"
    """`predict` for an external validation, whose rows were trained elsewhere."""
    rows: dict[str, StoredRow] = field(default_factory=dict)

    def to_head(self, **rest: Any) -> BoardMetadata:
        head: dict[str, Any] = {"hardware": "", "command": "", **self.head, **rest}
        head["label_names"], head["remarks"] = tuple(head["label_names"]), tuple(head["remarks"])
        head["flow"] = {rule: Count(**count) for rule, count in head["flow"].items()}
        head["included"] = Count(**head["included"])
        return BoardMetadata(**head)

    @property
    def location(self) -> str:
        return self.to_head().location


def manifest_path(store: Store, location: str) -> Path:
    return store.root / "manifests" / f"{digest(location)}.json"


def parse_manifest(stored: dict[str, Any]) -> Manifest:
    return replace(Manifest(**stored), rows={name: StoredRow(**row) for name, row in stored["rows"].items()})


def _read(path: Path) -> Manifest:
    try:
        return parse_manifest(read_json(path))
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged.", "Delete it and repeat its run, which will train nothing.") from None


def read_manifest(store: Store, location: str) -> Manifest | None:
    path = manifest_path(store, location)
    return _read(path) if path.is_file() else None


def write_manifest(store: Store, manifest: Manifest) -> None:
    write_atomically(manifest_path(store, manifest.location), to_json(manifest))


def manifests(store: Store) -> list[Manifest]:
    return sorted(map(_read, (store.root / "manifests").glob("*.json")), key=lambda manifest: manifest.location)
