"""Sorts more numbers than memory holds, by dealing them into files first."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

PILE_SIZE = 1 << 22
type Keys = NDArray[np.int64]


class Piles:
    """Collects about `expected` numbers that are spread evenly from 0 to `limit`, in a folder that it creates."""

    def __init__(self, folder: Path, expected: int, limit: int, aligned_bits: int) -> None:
        """Numbers that differ only in their lowest `aligned_bits` come back in the same pile."""
        count = expected // PILE_SIZE + 1
        folder.mkdir()
        self._files = [folder / str(pile) for pile in range(count)]
        starts = [(limit * pile // count) >> aligned_bits << aligned_bits for pile in range(1, count)]
        self._starts = np.array(starts, np.int64)

    def add(self, keys: Keys) -> None:
        keys = np.sort(keys)
        for file, part in zip(self._files, np.split(keys, np.searchsorted(keys, self._starts)), strict=True):
            with file.open("ab") as pile:
                pile.write(part.data)

    def __iter__(self) -> Iterator[Keys]:
        """Each pile in order, sorted. Its file is then deleted."""
        for file in filter(Path.exists, self._files):
            keys = np.fromfile(file, np.int64)
            file.unlink()
            keys.sort()
            yield keys
