"""Where a batch's token vectors come from: the disk, the device's memory, or an encoder that is being trained."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.core.inputs import Encoded
from bench.utils.arrays import Ints, offsets_of, ranges

from .device import Device
from .tokens import Tokens
from .trainable import TrainableEncoder

UPLOAD_STEPS = 256


class StreamedVectors:
    """Frozen vectors, which travel with each batch. `fetch` runs on the host, and `read` on the device."""

    def __init__(self, encoded: Encoded) -> None:
        self.encoded = encoded

    def fetch(self, steps: Ints) -> NDArray[Any]:
        return self.encoded.vectors(steps)

    def read(self, fetched: Tensor, tokens: Tokens) -> Tensor:
        return fetched.float()


class ResidentVectors:
    """Frozen vectors of the given sorted steps, copied to the device once."""

    def __init__(self, encoded: Encoded, steps: Ints, device: Device) -> None:
        self.steps = steps
        self.offsets = offsets_of(encoded.tokens.lengths(steps))
        self.vectors = torch.empty(int(self.offsets[-1]), encoded.width, dtype=torch.float16, device=device.place)
        for first in range(0, len(steps), UPLOAD_STEPS):
            part = device.stage(encoded.vectors(steps[first : first + UPLOAD_STEPS]))
            self.vectors[self.offsets[first] :][: len(part)] = part

    def fetch(self, steps: Ints) -> NDArray[Any]:
        places = np.searchsorted(self.steps, steps)
        return ranges(self.offsets[places], self.offsets[places + 1])

    def read(self, fetched: Tensor, tokens: Tokens) -> Tensor:
        return self.vectors.index_select(0, fetched).float()


VectorSource = StreamedVectors | ResidentVectors | TrainableEncoder
