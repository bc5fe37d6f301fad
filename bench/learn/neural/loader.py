"""Turns rows of examples into batches: NumPy arrays on the host, then tensors on the device."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.core.examples import Examples
from bench.core.inputs import Terms
from bench.utils.arrays import Ints, offsets_of, ranges

from .batch import ENCODER, Batch
from .device import Device
from .order import prediction_batches
from .spec import BatchFunction
from .tokens import Tokens
from .trainable import TrainableEncoder
from .vectors import VectorSource

type Arrays = dict[str, NDArray[Any]]
"""A batch on the host. An input's arrays have its name before theirs, as in `words.ids`."""
_EXAMPLE_FIELDS = ("index", "lengths", "hours", "gaps", "window", "share", "labels", "weights")


@dataclass(frozen=True)
class TokenInput:
    """One input of a network: each step's tokens and, for a text encoder, where their vectors come from."""

    terms: Terms
    source: VectorSource | None = None


class BatchLoader:
    def __init__(self, examples: Examples, inputs: Mapping[str, TokenInput], device: Device) -> None:
        self.examples, self.inputs, self.device = examples, inputs, device
        source = inputs[ENCODER].source if ENCODER in inputs else None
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
        arrays: dict[str, NDArray[Any]] = {
            **self.token_arrays(steps),
            "index": first[:, None] + places,
            "lengths": lengths,
            "hours": np.asarray(examples.steps.hours[start[:, None] + places], np.float32),
            "gaps": np.asarray(examples.steps.gaps[start[:, None] + places], np.float32),
            "window": np.asarray(examples.window[rows], np.float32),
            "share": np.full(len(rows), 1 / len(rows), np.float32),
        }
        return arrays | {name: target[rows] for name, target in self.targets.items()}

    def token_arrays(self, steps: Ints) -> Arrays:
        arrays: Arrays = {}
        for name, given in self.inputs.items():
            sizes = given.terms.lengths(steps)
            arrays |= {
                f"{name}.ids": np.asarray(given.terms.ids[given.terms.positions(steps)], np.int64),
                f"{name}.step": np.repeat(np.arange(len(steps)), sizes),
                f"{name}.offsets": offsets_of(sizes),
                f"{name}.places": np.arange(sizes.max(initial=1)),
            }
            if given.source:
                arrays[f"{name}.fetched"] = given.source.fetch(steps)
        return arrays

    def put(self, arrays: Arrays) -> dict[str, Tensor]:
        return {name: self.device.put(array) for name, array in arrays.items()}

    def tokens(self, tensors: Mapping[str, Tensor], name: str) -> Tokens:
        ids, step, offsets, places = (tensors[f"{name}.{field}"] for field in ("ids", "step", "offsets", "places"))
        source = self.inputs[name].source
        read = partial(source.read, tensors[f"{name}.fetched"]) if source else None
        return Tokens(ids, step, offsets, len(places), tensors.get("real"), read)

    def batch(self, tensors: Mapping[str, Tensor]) -> Batch:
        inputs = {name: self.tokens(tensors, name) for name in self.inputs}
        return Batch(inputs, **{name: tensors[name] for name in _EXAMPLE_FIELDS if name in tensors})

    def prediction_rows(self, shared: bool = True, scale: int = 1) -> list[Ints]:
        """The rows of each batch of a pass that does not train."""
        return prediction_batches(self.examples, [given.terms for given in self.inputs.values()], shared, scale)

    @torch.no_grad()
    def collect(self, function: BatchFunction) -> Tensor:
        """The function's [B, ...] values for all examples, in their order."""
        batches = self.prediction_rows(scale=8 if self.device.cuda else 1)
        values = torch.cat([function(self.batch(self.put(self.arrays(rows)))) for rows in batches])
        return values.index_select(0, self.device.put(np.argsort(np.concatenate(batches))))
