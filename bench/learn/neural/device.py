"""Where a fit runs, and in what precision."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.core.errors import TrainingError
from bench.core.model import FitContext
from bench.learn.hardware import require_gpu, safe_threads

EAGER = "NOTERISK_EAGER"
"""Set to 1, it makes a GPU train without buckets, graphs, packing or compiling."""


@dataclass(frozen=True)
class Device:
    place: torch.device
    threads: int = 1
    mixed: bool = False
    """Train under bf16 autocast. Weights, losses and the network's predictions stay in fp32."""
    bucketed: bool = False
    """Take a GPU's fast paths: pad training batches to a few shapes for CUDA graphs, and pack a trained encoder."""

    @classmethod
    def of(cls, context: FitContext) -> Device:
        place = torch.device(context.device)
        if place.type != "cuda":
            return cls(place, context.threads)
        require_gpu()  # A Slurm node's GPU is first seen here.
        with torch.cuda.device(place):
            # Older GPUs emulate bf16, more slowly than they run fp32.
            mixed = torch.cuda.is_bf16_supported(including_emulation=False)
            place = torch.device("cuda", torch.cuda.current_device())
        return cls(place, context.threads, mixed, bucketed=os.environ.get(EAGER) != "1")

    @property
    def cuda(self) -> bool:
        return self.place.type == "cuda"

    @property
    def remarks(self) -> list[str]:
        """Remarks on the fast paths that this GPU cannot take."""
        lacks = {
            "This GPU has no bf16, so it trained in fp32.": not self.mixed,
            f"Trained without CUDA graphs: {EAGER} is set.": not self.bucketed,
        }
        return [remark for remark, lacking in lacks.items() if self.cuda and lacking]

    def autocast(self) -> torch.autocast:
        """The context of mixed precision. It caches no cast weights, since a CUDA graph would replay stale ones."""
        return torch.autocast(self.place.type, torch.bfloat16, enabled=self.mixed, cache_enabled=False)

    def stage(self, array: NDArray[Any]) -> Tensor:
        """The array as a tensor in pinned memory, from which a copy to the GPU does not block."""
        tensor = torch.from_numpy(array if array.flags.writeable else array.copy())
        return tensor.pin_memory() if self.cuda else tensor

    def put(self, array: NDArray[Any]) -> Tensor:
        return self.stage(array).to(self.place, non_blocking=True)

    def spare_bytes(self) -> int:
        """The memory in which a fit may keep token vectors. A CPU reads them where they lie."""
        if not self.cuda:
            return 0
        torch.cuda.empty_cache()  # The driver counts what torch has kept from earlier fits as taken.
        return torch.cuda.mem_get_info(self.place)[0] // 3

    @contextmanager
    def working(self) -> Iterator[None]:
        """Select this device and its threads. On exit it waits for the device, so that timings around it are right."""
        threads = torch.get_num_threads()
        torch.set_num_threads(safe_threads(self.threads))
        try:
            # cuDNN's default, TF32, would let a prediction vary with the shape of its batch.
            with (
                torch.cuda.device(self.place if self.cuda else -1),
                torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
            ):
                yield
                if self.cuda:
                    torch.cuda.synchronize()
        except (MemoryError, RuntimeError) as error:
            if not lacks_memory(error):
                raise
            raise TrainingError(
                f"The {'GPU' if self.cuda else 'machine'} ran out of memory. "
                "Use fewer workers, fewer tokens or steps, a smaller encoder, or a smaller `batch_size`."
            ) from None
        finally:
            torch.set_num_threads(safe_threads(threads))


def lacks_memory(error: Exception) -> bool:
    """Whether an error means out of memory. The CPU allocator, the driver, cuBLAS and cuDNN raise a RuntimeError."""
    named = any(words in str(error) for words in ("DefaultCPUAllocator", "out of memory", "ALLOC_FAILED"))
    return named or isinstance(error, MemoryError | torch.OutOfMemoryError)
