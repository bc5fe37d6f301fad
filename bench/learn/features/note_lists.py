"""A list for each note, kept on disk, so that notes can be read in another order than that of their file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from bench.learn.features.ragged import RaggedArray, runs, write_ragged
from bench.utils.arrays import Ints

VALUES_AT_ONCE = 1 << 18
"""The size of each part that `joined` gives. It is small enough to stay in the processor's cache."""


def places(ids: Ints, among: Ints) -> Ints:
    """The position of each id in `among`, which must hold them all."""
    order = np.argsort(among)
    return order[np.searchsorted(among[order], ids)]


@dataclass(frozen=True)
class NoteLists:
    folder: Path
    dtype: DTypeLike

    def write(self, notes: Iterable[tuple[Ints, RaggedArray]]) -> None:
        ids = [np.zeros(0, np.int64)]

        def noting_ids() -> Iterator[RaggedArray]:
            for batch_ids, lists in notes:
                ids.append(batch_ids)
                yield lists

        write_ragged(self.folder, noting_ids())
        np.save(self.folder / "ids.npy", np.concatenate(ids))

    def joined(self, groups: RaggedArray) -> Iterator[RaggedArray]:
        """For each group of note ids, those notes' lists joined into one. The groups come in several parts."""
        rows = RaggedArray(places(groups.values, np.load(self.folder / "ids.npy")), groups.offsets)
        sizes = rows.sums(RaggedArray.open(self.folder, self.dtype).lengths)
        for run in runs(sizes, VALUES_AT_ONCE):
            # Mapping the file again for each part releases the memory that the previous part used.
            yield RaggedArray.of(
                RaggedArray.open(self.folder, self.dtype).take(rows.take(run).values).values, sizes[run]
            )
