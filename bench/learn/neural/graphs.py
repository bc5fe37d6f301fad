"""Runs an update on batch after batch: eagerly, or on a GPU by replaying CUDA graphs of a few bucketed shapes."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .batch import Batch
from .feed import Arrays, Feed, bucket
from .spec import OfBatch

MOST_GRAPHS = 96
"""Of one phase. Further shapes run eagerly."""

Step = Callable[[Batch], Tensor]
"""Makes a batch's updates and returns their loss."""


@dataclass(frozen=True)
class Recording:
    """A graph reads and writes fixed addresses, so its tensors are kept with it."""

    inputs: dict[str, Tensor]
    loss: Tensor
    replay: Callable[[], object]


class Recorder:
    """The calls that need a GPU. Graphs share a memory pool, which is safe because no two ever run at once."""

    def __init__(self) -> None:
        self.stream = torch.cuda.Stream()
        self.pool = torch.cuda.graph_pool_handle()

    def rehearse(self, work: Callable[[], Tensor]) -> tuple[Tensor, bool]:
        """Do the work for real on the stream of the capture. Say whether it got by without waiting for the GPU.

        A capture that fails can leave the random generator unusable, so waiting is found here, where it does no harm.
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

    def record(self, work: Callable[[], Tensor]) -> tuple[Tensor, Callable[[], object]]:
        """Capture the work without doing it. Each replay does it, and writes to the loss returned here."""
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self.pool, stream=self.stream):
            loss = work()
        return loss, graph.replay


class Graphs:
    """A shape's first batch is a rehearsal, its second is captured, and from then on it is replayed."""

    def __init__(self, step: Step, feed: Feed, size: int, remark: Callable[[str], None]) -> None:
        self.step, self.feed, self.size, self.remark = step, feed, size, remark
        self.recorder = Recorder()
        self.shapes: dict[object, Recording | None] = {}
        self.usable = True

    def __call__(self, plain: Arrays) -> Tensor:
        if not self.usable:
            return self._eager(plain)
        arrays = bucket(plain, self.size)
        shape = tuple(array.shape for array in arrays.values())
        if recording := self.shapes.get(shape):
            for name, tensor in recording.inputs.items():
                tensor.copy_(self.feed.device.stage(arrays[name]), non_blocking=True)
            recording.replay()
            return recording.loss
        if shape not in self.shapes and len(self.shapes) >= MOST_GRAPHS:
            self.remark(f"Batches beyond the first {MOST_GRAPHS} shapes ran without CUDA graphs.")
            return self._eager(plain)
        inputs = self.feed.put(arrays)

        def work() -> Tensor:
            return self.step(self.feed.batch(inputs))

        if shape not in self.shapes:
            self.shapes[shape] = None
            loss, steady = self.recorder.rehearse(work)
            if not steady:
                self._give_up("an update waits for a value from the GPU")
            return loss
        try:
            recording = self.shapes[shape] = Recording(inputs, *self.recorder.record(work))
        except RuntimeError:
            self._give_up("an update could not be captured")
            return self._eager(plain)
        recording.replay()
        return recording.loss

    def _eager(self, plain: Arrays) -> Tensor:
        return self.step(self.feed.batch(self.feed.put(plain)))

    def _give_up(self, reason: str) -> None:
        self.usable = False
        self.remark(f"Trained without CUDA graphs: {reason}.")


@torch.no_grad()
def feels_padding(network: nn.Module, losses: list[OfBatch], feed: Feed, arrays: Arrays) -> bool:
    """Whether a bucket's padding would reach a normalisation or a loss of this network."""
    if any(isinstance(module, nn.modules.batchnorm._BatchNorm) for module in network.modules()):
        return True
    network.eval()
    plain, padded = (feed.batch(feed.put(each)) for each in (arrays, bucket(arrays, 2 * len(arrays["share"]))))
    return not all(torch.allclose(loss(plain), loss(padded), rtol=1e-4, atol=1e-6) for loss in losses)
