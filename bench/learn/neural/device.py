"""Where a fit runs, and in what precision."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.core.errors import TrainingError
from bench.core.model import FitContext


@dataclass(frozen=True)
class Device:
    place: torch.device
    threads: int = 1
    mixed: bool = False
    """Train under bf16 autocast. Weights, losses and the network's predictions stay in fp32."""
    bucketed: bool = False
    """Pad training batches to a few shapes, as CUDA graphs need."""

    @classmethod
    def of(cls, context: FitContext) -> Device:
        place = torch.device(context.device)
        if place.type != "cuda":
            return cls(place, context.threads)
        with torch.cuda.device(place):
            # Older cards emulate bf16, more slowly than they run fp32.
            mixed = torch.cuda.is_bf16_supported(including_emulation=False)
            return cls(torch.device("cuda", torch.cuda.current_device()), context.threads, mixed, bucketed=True)

    @property
    def cuda(self) -> bool:
        return self.place.type == "cuda"

    def autocast(self) -> torch.autocast:
        """Its cache of cast weights is off, because a graph would replay stale ones."""
        return torch.autocast(self.place.type, torch.bfloat16, enabled=self.mixed, cache_enabled=False)

    def stage(self, array: NDArray[Any]) -> Tensor:
        """The array as a tensor that can be copied to the device without waiting for it."""
        tensor = torch.from_numpy(array if array.flags.writeable else array.copy())
        return tensor.pin_memory() if self.cuda else tensor

    def put(self, array: NDArray[Any]) -> Tensor:
        return self.stage(array).to(self.place, non_blocking=True)

    def spare_bytes(self) -> int:
        """The memory in which a fit may keep token vectors. A CPU reads them where they lie."""
        return torch.cuda.mem_get_info(self.place)[0] // 3 if self.cuda else 0

    @contextmanager
    def working(self) -> Iterator[None]:
        """Work on this device. It ends when the device has finished, so a clock around it is right."""
        threads = torch.get_num_threads()
        torch.set_num_threads(self.threads)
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
            if not isinstance(error, MemoryError | torch.OutOfMemoryError) and not _names_memory(error):
                raise
            raise TrainingError(
                f"The {'GPU' if self.cuda else 'machine'} ran out of memory. "
                "Use fewer workers, fewer tokens or steps, a smaller encoder, or a smaller `batch_size`."
            ) from None
        finally:
            torch.set_num_threads(threads)


def _names_memory(error: Exception) -> bool:
    """The CPU allocator, the driver, cuBLAS and cuDNN each raise a plain RuntimeError."""
    return any(words in str(error) for words in ("DefaultCPUAllocator", "out of memory", "ALLOC_FAILED"))
