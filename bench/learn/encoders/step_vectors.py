"""Featurisers that run a pretrained model to get one row of numbers for each step."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core import versions
from bench.core.cohort import Cohort
from bench.core.features import Featuriser
from bench.core.inputs import StepVectors
from bench.core.model import FitContext
from bench.learn.encoders.chunking import text_hashes, write_tokens
from bench.learn.features.notes import scratch
from bench.learn.features.ragged import RaggedArray, runs
from bench.learn.features.reuse import array_key
from bench.utils.arrays import Floats, ranges
from bench.utils.progress import progress
from bench.utils.serialise import digest, read_json

KIND = "step-vectors"
TOKENS_IN_PART = 1 << 19
REMARKS = "remarks.json"
"""What `learn` wants the board to say of the model."""
Reader = Callable[[RaggedArray], Floats]
"""From steps' tokens to [steps, width]."""


def _write_part(read: Reader, tokens: RaggedArray, hashes: NDArray[np.bytes_], folder: Path) -> None:
    np.save(folder / "hashes.npy", hashes)
    np.save(folder / "values.npy", read(tokens))


class StepVectorFeaturiser(Featuriser):
    """Each distinct text is read once, whichever fold or task has it. An interrupted run keeps what it had read."""

    @abstractmethod
    def reader(self, learned: Path) -> Reader:
        """Load the model."""

    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        model = digest(versions.ENCODER, self.cache.content(learned), self.options.device)
        with scratch(folder) as spool, self.cache.lock(KIND, model):
            remarks = write_tokens(learned, cohort, self.cache, spool)
            tokens = RaggedArray.open(spool, np.int32)
            hashes = text_hashes(tokens)
            self._read_new(learned, model, tokens, hashes)
            self._gather(model, hashes, folder / "values.npy")
        return [*read_json(learned / REMARKS), *remarks]

    def open(self, learned: Path, applied: Path) -> StepVectors:
        return StepVectors(np.asarray(np.load(applied / "values.npy", "r")))

    def _parts(self, model: str) -> Iterator[tuple[NDArray[np.bytes_], Floats]]:
        """What the cache has from this model: the hashes of some texts, and their rows."""
        for cache in filter(None, (self.cache, self.cache.also_read)):
            for part in sorted((cache.root / KIND).glob(f"{model}-*")):
                if cache.has(KIND, part.name):
                    yield np.load(part / "hashes.npy"), np.load(part / "values.npy", "r")

    def _read_new(self, learned: Path, model: str, tokens: RaggedArray, hashes: NDArray[np.bytes_]) -> None:
        known = np.concatenate([hashes[:0], *(own for own, _ in self._parts(model))])
        distinct, first = np.unique(hashes, return_index=True)
        new, lengths = first[~np.isin(distinct, known)], tokens.lengths
        if not len(new):
            return
        from bench.learn.neural.device import Device

        new = new[np.argsort(lengths[new], kind="stable")]
        device = Device.of(FitContext(0, self.options.device, self.options.threads))
        with device.working(), progress("Reading text", int(lengths[new].sum())) as advance:
            read = self.reader(learned)
            for steps in (new[run] for run in runs(lengths[new], TOKENS_IN_PART)):
                write = partial(_write_part, read, tokens.take(steps), hashes[steps])
                self.cache.build(KIND, f"{model}-{digest(array_key(hashes[steps]))}", write)
                advance(int(lengths[steps].sum()))

    def _gather(self, model: str, hashes: NDArray[np.bytes_], file: Path) -> None:
        order = np.argsort(hashes)
        ordered, table = hashes[order], None
        for own, values in self._parts(model):
            if table is None:
                table = np.lib.format.open_memmap(file, "w+", np.float32, (len(hashes), values.shape[1]))
            start, stop = (np.searchsorted(ordered, own, side) for side in ("left", "right"))
            table[order[ranges(start, stop)]] = np.repeat(values, stop - start, 0)
        if table is None:
            np.save(file, np.zeros((0, 0), np.float32))
        else:
            table.flush()
