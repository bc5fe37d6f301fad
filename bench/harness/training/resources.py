"""The clock, the memory gauge and the name of the hardware."""

import platform
import re
import resource
import sys
import time
from contextlib import suppress
from pathlib import Path


class ResourceMonitor:
    """Measures time and peak memory from when it is made. On a GPU it waits for queued work to end first."""

    def __init__(self, device: str) -> None:
        # A model that has not imported torch by now does not use the GPU through it.
        self._cuda = sys.modules["torch"].cuda if device == "cuda" and "torch" in sys.modules else None
        if self._cuda:
            self._cuda.reset_peak_memory_stats()
        self._allocated = self._allocations()
        with suppress(OSError):
            Path("/proc/self/clear_refs").write_text("5")  # Linux: forget the process's peak resident size
        self._last = self._now()

    def _allocations(self) -> int:
        return int(self._cuda.memory_stats().get("allocation.all.allocated", 0)) if self._cuda else 0

    def _used_the_gpu(self) -> bool:
        """Linear models and trees stay on the CPU, whatever the run's device."""
        return self._allocations() > self._allocated

    def _now(self) -> float:
        if self._cuda:
            self._cuda.synchronize()
        return time.perf_counter()

    def lap(self) -> float:
        """Seconds since the last lap."""
        before, self._last = self._last, self._now()
        return self._last - before

    def peak_bytes(self) -> int:
        if self._cuda and self._used_the_gpu():
            return int(self._cuda.max_memory_allocated())
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    def device_name(self) -> str:
        if self._cuda and self._used_the_gpu():
            return str(self._cuda.get_device_name())
        with suppress(OSError):
            if model := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
                return model[1].strip()
        return platform.machine()
