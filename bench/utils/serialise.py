"""Values and dataclasses as JSON and back, and keys that are hashes of that JSON."""

import hashlib
import json
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

import msgspec


def _plain(value: object) -> object:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if isinstance(value, Path):
        return str(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")


def to_json(value: object) -> str:
    return json.dumps(value, default=_plain, indent=1)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def digest(*parts: object) -> str:
    """A key for JSON-like values and dataclasses of them."""
    return hashlib.sha256(json.dumps(parts, default=_plain, sort_keys=True).encode()).hexdigest()[:24]


def typed[T](plain: Any, kind: type[T]) -> T:
    """What JSON gave, as a dataclass. Fields that `kind` lacks are ignored, and a misfit raises `ValueError`."""
    return msgspec.convert(plain, kind, dec_hook=lambda _, text: Path(text))
