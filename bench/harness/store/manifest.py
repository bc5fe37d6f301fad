"""A board's manifest names each row's current results. `publish`, `predict` and `status` start from it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from bench.core.errors import UserError
from bench.core.features import FeatureOptions
from bench.core.records import ReadOptions
from bench.core.results import BoardMetadata, Row
from bench.core.task import TaskOptions
from bench.harness.store import migrate
from bench.harness.store.folder import FORMAT, Store
from bench.utils.atomic import write_atomically
from bench.utils.serialise import digest, read_json, to_json, typed


@dataclass(frozen=True)
class Manifest:
    metadata: BoardMetadata
    """Without what depends on the rows, which `load_board` adds."""
    ground_truth: tuple[str, ...]
    """A key for each fold."""
    task: str
    """The task as it was asked for, without any folder."""
    flags: str
    """The options that make the board again."""
    task_options: TaskOptions
    read_options: ReadOptions
    data: str = ""
    """A hash of the source's content."""
    origin: str = ""
    """A hash of the source's paths, and of the columns that were chosen."""
    terminology_hash: str | None = None
    max_tokens: int = FeatureOptions.max_tokens
    verb: Literal["run", "predict", "score"] = "run"
    """The command that makes the board."""
    rows: dict[str, Row] = field(default_factory=dict)
    superseded: int = 0
    """0 for a current board. Those that it replaced when its data changed are kept as 1, 2, ..., oldest first."""
    format: int = FORMAT

    @property
    def location(self) -> str:
        return self.metadata.location

    @property
    def name(self) -> str:
        """What `status` shows and `--board` takes."""
        return f"{self.location}@{self.superseded}" if self.superseded else self.location

    def describing(self, **changes: Any) -> "Manifest":
        """With these changes to its metadata."""
        return replace(self, metadata=replace(self.metadata, **changes))


def manifest_path(store: Store, name: str) -> Path:
    return store.root / "manifests" / f"{digest(name)}.json"


def parse_manifest(stored: dict[str, Any]) -> Manifest:
    return typed(migrate.manifest(stored), Manifest)


def _read(path: Path) -> Manifest:
    try:
        return parse_manifest(read_json(path))
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged.", "Delete it and repeat its run, which will train nothing.") from None


def read_manifest(store: Store, location: str) -> Manifest | None:
    path = manifest_path(store, location)
    return _read(path) if path.is_file() else None


def write_manifest(store: Store, manifest: Manifest) -> None:
    write_atomically(manifest_path(store, manifest.name), to_json(manifest))


def all_manifests(store: Store) -> list[Manifest]:
    """By location: the current board, then those that it replaced, newest first."""
    found = map(_read, (store.root / "manifests").glob("*.json"))
    return sorted(found, key=lambda manifest: (manifest.location, manifest.superseded > 0, -manifest.superseded))


def manifests(store: Store) -> list[Manifest]:
    """The current boards."""
    return [manifest for manifest in all_manifests(store) if not manifest.superseded]
