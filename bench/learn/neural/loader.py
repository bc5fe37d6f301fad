"""Turns rows of examples into batches: NumPy arrays on the host, then tensors on the device."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.core.examples import Examples, Ints, Terms, ranges

from .batch import Batch
from .device import Device
from .order import reading_batches
from .spec import BatchFunction
from .tokens import Tokens
from .trainable import TrainableEncoder
from .vectors import VectorSource

Arrays = dict[str, NDArray[Any]]
_EXAMPLE_FIELDS = ("index", "lengths", "hours", "gaps", "window", "share", "labels", "weights")


class BatchLoader:
    def __init__(self, examples: Examples, terms: Terms, source: VectorSource | None, device: Device) -> None:
        self.examples, self.terms, self.source, self.device = examples, terms, source, device
        self.trainable = source if isinstance(source, TrainableEncoder) else None
        self.targets: Arrays = {}
        if examples.labels is not None:
            self.targets = {"labels": examples.y.astype(np.float32), "weights": examples.weights()}

    def arrays(self, rows: Ints, shared: bool = True) -> Arrays:
        """A step is there once if `shared`, and otherwise once for each example that reads it."""
        examples = self.examples
        start, stop = examples.start[rows], examples.stop[rows]
        lengths = stop - start
        places = np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)
        steps = np.unique(ranges(start, stop)) if shared else ranges(start, stop)
        first = np.searchsorted(steps, start) if shared else np.cumsum(lengths) - lengths
        arrays = self.token_arrays(steps) | {
            "index": first[:, None] + places,
            "lengths": lengths,
            "hours": np.asarray(examples.steps.hours[start[:, None] + places], np.float32),
            "gaps": np.asarray(examples.steps.gaps[start[:, None] + places], np.float32),
            "window": np.asarray(examples.window[rows], np.float32),
            "share": np.full(len(rows), 1 / len(rows), np.float32),
        }
        return arrays | {name: target[rows] for name, target in self.targets.items()}

    def token_arrays(self, steps: Ints) -> Arrays:
        sizes = self.terms.lengths(steps)
        arrays: Arrays = {
            "ids": np.asarray(self.terms.ids[self.terms.positions(steps)], np.int64),
            "step": np.repeat(np.arange(len(steps)), sizes),
            "offsets": np.append(0, np.cumsum(sizes)),
            "places": np.arange(max(1, sizes.max())),
        }
        return arrays | ({"fetched": self.source.fetch(steps)} if self.source else {})

    def put(self, arrays: Arrays) -> dict[str, Tensor]:
        return {name: self.device.put(array) for name, array in arrays.items()}

    def tokens(self, tensors: Mapping[str, Tensor]) -> Tokens:
        read = partial(self.source.read, tensors["fetched"]) if self.source else None
        longest = len(tensors["places"])
        return Tokens(tensors["ids"], tensors["step"], tensors["offsets"], longest, tensors.get("real"), read)

    def batch(self, tensors: Mapping[str, Tensor]) -> Batch:
        return Batch(self.tokens(tensors), **{name: tensors[name] for name in _EXAMPLE_FIELDS if name in tensors})

    @torch.no_grad()
    def collect(self, function: BatchFunction) -> Tensor:
        """The function's [B, ...] values for all examples, in their order."""
        batches = reading_batches(self.examples, self.terms.offsets, scale=8 if self.device.cuda else 1)
        values = torch.cat([function(self.batch(self.put(self.arrays(rows)))) for rows in batches])
        return values.index_select(0, self.device.put(np.argsort(np.concatenate(batches))))


def bucket(arrays: Arrays, examples: int, fine: bool = False) -> Arrays:
    """The same batch with so many examples, and its other sizes rounded up to powers of two.

    Added examples repeat the last one with a share of 0. Added tokens belong to added steps, which no example reads.
    With `fine`, for an encoder that pays for every token, tokens have eight sizes to a doubling and grow by under 1/8.
    """

    def rounded(size: int, bits: int = 0) -> int:
        last = max(0, size - 1)
        dropped = max(0, last.bit_length() - bits)
        return ((last >> dropped) + 1) << dropped

    def grown(array: NDArray[Any], size: int) -> NDArray[Any]:
        return np.concatenate([array, np.zeros((size - len(array), *array.shape[1:]), array.dtype)])

    (rows, times), steps, tokens = arrays["index"].shape, len(arrays["offsets"]) - 1, len(arrays["ids"])
    all_steps, all_tokens = rounded(steps + 1), rounded(tokens, 4 if fine else 0)
    offsets = np.append(arrays["offsets"][:-1], np.linspace(tokens, all_tokens, all_steps - steps + 1, dtype=np.int64))
    again = np.minimum(np.arange(examples), rows - 1)
    later = np.minimum(np.arange(rounded(times)), times - 1)
    return (
        {name: arrays[name][again] for name in ("lengths", "window", "labels", "weights") if name in arrays}
        | {name: arrays[name][again[:, None], later] for name in ("index", "hours", "gaps")}
        | {name: grown(arrays[name], all_tokens) for name in ("ids", "fetched") if name in arrays}
        | {
            "share": grown(arrays["share"], examples),
            "step": np.repeat(np.arange(all_steps), np.diff(offsets)),
            "offsets": offsets,
            "places": np.arange(rounded(len(arrays["places"]))),
            "real": np.arange(all_steps) < steps,
        }
    )
