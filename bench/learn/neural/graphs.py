"""Replays work as CUDA graphs, one for each shape of its inputs."""

import gc
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from .device import Device
from .loader import Arrays

MOST_GRAPHS = 96
"""The most graphs in one phase. Further shapes run eagerly."""
WARM_UPS = 2
"""The most warm-up runs of one shape. The first may synchronise only because it compiles or sets something up."""

Recording = tuple[Tensor, Callable[[], object]]
"""The loss that a graph writes, and the call that replays it."""


@dataclass
class HostSync(Exception):
    """The update was made, with this loss, but it makes the host wait for the GPU, so it cannot be captured."""

    loss: Tensor


class Recorder:
    """Warms up and captures CUDA graphs. They share a memory pool, which is safe because no two ever run at once."""

    def __init__(self) -> None:
        gc.collect()  # A dead autograd graph would tie its weights' gradients to the stream that it ran on.
        self.stream = torch.cuda.Stream()
        self.pool = torch.cuda.graph_pool_handle()

    def warm_up(self, work: Callable[[], Tensor]) -> tuple[Tensor, bool]:
        """Run the work on the capture's stream. Return its loss, and whether it ran without synchronising.

        A capture that fails can leave torch's allocator impaired, so synchronising is detected here instead.
        """
        self.stream.wait_stream(torch.cuda.current_stream())
        with warnings.catch_warnings(record=True) as caught, torch.cuda.stream(self.stream):
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                loss = work()
            finally:
                torch.cuda.set_sync_debug_mode("default")
                self.stream.synchronize()
        return loss, not any("called a synchronizing" in str(warning.message) for warning in caught)

    def record(self, work: Callable[[], Tensor]) -> Recording:
        """Capture the work without doing it. Each replay does it, and writes to the loss returned here."""
        graph, collecting = torch.cuda.CUDAGraph(), gc.isenabled()
        gc.disable()  # Freeing an old graph or kernel would spoil the capture.
        try:
            # A capture that fails does not leave its stream; the outer context does.
            with torch.cuda.stream(self.stream), torch.cuda.graph(graph, pool=self.pool, stream=self.stream):
                loss = work()
        except Exception:
            # It can also leave the generator marked as capturing, which refuses every later draw. A copy is unmarked.
            generator = torch.cuda.default_generators[torch.cuda.current_device()]
            generator.graphsafe_set_state(generator.clone_state())
            raise
        finally:
            if collecting:
                gc.enable()
        return loss, graph.replay


class Graphs:
    """A shape's first batch is a warm-up, its second is captured, and from then on it is replayed."""

    def __init__(self, device: Device, remark: Callable[[str], None]) -> None:
        self.device, self.remark = device, remark
        self.recorder = Recorder()
        self.shapes: dict[object, Recording | None] = {}
        self.waits: Counter[object] = Counter()
        self.inputs: dict[object, Tensor] = {}
        """A graph reads fixed addresses. These live as long as the graphs, which share them by name and shape."""

    def run(self, update: Callable[[dict[str, Tensor]], Tensor], arrays: Arrays) -> Tensor | None:
        """Make the update and return its loss, valid until the next call. Past `MOST_GRAPHS` shapes, return None."""
        shape = tuple(array.shape for array in arrays.values())
        if shape not in self.shapes and len(self.shapes) >= MOST_GRAPHS:
            self.remark(f"Batches beyond the first {MOST_GRAPHS} shapes ran without CUDA graphs.")
            return None
        work = partial(update, {name: self._load(name, array) for name, array in arrays.items()})
        if shape in self.shapes:
            loss, replay = self.shapes[shape] = self.shapes[shape] or self.recorder.record(work)
            replay()
            return loss
        loss, capturable = self.recorder.warm_up(work)
        if capturable:
            self.shapes[shape] = None
            return loss
        self.waits[shape] += 1
        if self.waits[shape] == WARM_UPS:
            raise HostSync(loss)
        return loss

    def _load(self, name: str, array: NDArray[Any]) -> Tensor:
        staged, key = self.device.stage(array), (name, array.shape)
        if key not in self.inputs:
            self.inputs[key] = torch.empty_like(staged, device=self.device.place)
        return self.inputs[key].copy_(staged, non_blocking=True)
