"""Files that do not depend on the split: made once in the cache, and shared by every fold that needs them."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from bench.utils.atomic import link_or_copy
from bench.utils.cache import Cache
from bench.utils.serialise import read_json, to_json


def array_key(*arrays: NDArray[Any]) -> list[str]:
    """Stands for the arrays in a cache key."""
    return [sha256(array.tobytes()).hexdigest() for array in arrays]


def share_files(cache: Cache, kind: str, key: str, make: Callable[[Path], list[str] | None], folder: Path) -> list[str]:
    """Put the files that `make` writes into `folder`, and return its remarks. `make` runs once for a key.

    The files are hard links where the file system allows, so they take their space once and outlast the cache. They
    must never be written to.
    """

    def build(draft: Path) -> None:
        (draft / "files").mkdir()
        (draft / "remarks.json").write_text(to_json(make(draft / "files") or []))

    entry = cache.build(kind, key, build)
    for file in (entry / "files").iterdir():
        link_or_copy(file, folder / file.name)
    return list(read_json(entry / "remarks.json"))
