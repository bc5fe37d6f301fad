"""Runs an update on batch after batch: eagerly, or on a GPU by replaying CUDA graphs of a few bucketed shapes."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .batch import Batch
from .feed import Arrays, Feed, bucket
from .spec import OfBatch

MOST_GRAPHS = 96
"""Of one phase. Further shapes run eagerly."""

Step = Callable[[Batch], Tensor]
"""Makes a batch's updates and returns their loss."""

Recording = tuple[Tensor, Callable[[], object]]
"""The loss that a graph writes, and the call that replays it."""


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

    def record(self, work: Callable[[], Tensor]) -> Recording:
        """Capture the work without doing it. Each replay does it, and writes to the loss returned here."""
        graph = torch.cuda.CUDAGraph()
        # A capture that fails does not leave its stream; the outer context does.
        with torch.cuda.stream(self.stream), torch.cuda.graph(graph, pool=self.pool, stream=self.stream):
            loss = work()
        return loss, graph.replay


class Graphs:
    """A shape's first batch is a rehearsal, its second is captured, and from then on it is replayed."""

    def __init__(self, step: Step, feed: Feed, size: int, remark: Callable[[str], None]) -> None:
        self.step, self.feed, self.size, self.remark = step, feed, size, remark
        self.recorder = Recorder()
        self.shapes: dict[object, Recording | None] = {}
        self.inputs: dict[object, Tensor] = {}
        """A graph reads fixed addresses. These tensors outlive the graphs, which share those of one name and shape."""
        self.usable = True

    def __call__(self, plain: Arrays) -> Tensor:
        if not self.usable:
            return self._eager(plain)
        arrays = bucket(plain, self.size)
        shape = tuple(array.shape for array in arrays.values())
        if shape not in self.shapes and len(self.shapes) >= MOST_GRAPHS:
            self.remark(f"Batches beyond the first {MOST_GRAPHS} shapes ran without CUDA graphs.")
            return self._eager(plain)
        inputs = {name: self._load(name, array) for name, array in arrays.items()}

        def work() -> Tensor:
            return self.step(self.feed.batch(inputs))

        if shape not in self.shapes:
            self.shapes[shape] = None
            loss, steady = self.recorder.rehearse(work)
            if not steady:
                self._give_up("an update waits for a value from the GPU")
            return loss
        try:
            loss, replay = self.shapes[shape] = self.shapes[shape] or self.recorder.record(work)
        except RuntimeError:
            self._give_up("an update could not be captured")
            return self._eager(plain)
        replay()
        return loss

    def _load(self, name: str, array: NDArray[Any]) -> Tensor:
        staged, key = self.feed.device.stage(array), (name, array.shape)
        if key not in self.inputs:
            self.inputs[key] = torch.empty_like(staged, device=self.feed.device.place)
        return self.inputs[key].copy_(staged, non_blocking=True)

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
