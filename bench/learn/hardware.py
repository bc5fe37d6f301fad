"""Which GPUs and how many threads this machine can use, and why not more."""

import logging
import os
import shutil
import subprocess
import sys
import warnings
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from typing import Literal, get_args

from bench.core.errors import UserError, unknown_name

LEAST_DRIVER = {"12": 525, "13": 580}
"""NVIDIA's oldest Linux driver for each major version of CUDA."""
NO_GPU_STATUS = (6, 9)
"""How `nvidia-smi` exits when it finds no device or no loaded driver, as on a cluster's login node."""
OTHER_BUILD = "install another build of torch, as docs/install.md shows"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Gpus:
    count: int = 0
    """How many PyTorch can use."""
    error: UserError | None = None
    """Why it can use none, on a machine that has one."""


def _driver() -> str | None:
    """The version of NVIDIA's driver: empty if it cannot be read, None if no GPU is present or all are hidden."""
    if not shutil.which("nvidia-smi") or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    asked = subprocess.run(["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"], capture_output=True)
    if asked.returncode in NO_GPU_STATUS:
        return None
    return "" if asked.returncode else asked.stdout.decode().partition("\n")[0].strip()


def _has_kernels(capability: tuple[int, int], built_for: list[str]) -> bool:
    """Machine code (`sm_80`) runs on later GPUs of its generation, and PTX (`compute_80`) on all later ones."""
    targets = [(name.startswith("compute"), divmod(int(name.partition("_")[2].rstrip("af")), 10)) for name in built_for]
    return any(built <= capability and (portable or built[0] == capability[0]) for portable, built in targets)


@cache
def find_gpus() -> Gpus:
    """The GPUs that PyTorch can use. A machine without NVIDIA's driver is spared the import of torch."""
    if (driver := _driver()) is None:
        return Gpus()
    import torch

    if not (cuda := torch.version.cuda):
        return _unusable("this build of PyTorch has no CUDA", f"To use it, {OTHER_BUILD}.")
    with warnings.catch_warnings(action="ignore"):  # torch's own say the same at greater length
        if not torch.cuda.is_available():
            least = LEAST_DRIVER.get(cuda.partition(".")[0], 0)
            if driver and int(driver.partition(".")[0]) < least:
                cause = f"its driver is {driver}, and this PyTorch (CUDA {cuda}) needs {least} or later"
                return _unusable(cause, f"Update the driver, or {OTHER_BUILD}.")
            return _unusable("CUDA does not start", "Check `nvidia-smi` and CUDA_VISIBLE_DEVICES.")
        capabilities = [torch.cuda.get_device_capability(gpu) for gpu in range(torch.cuda.device_count())]
        if usable := list(takewhile(lambda each: _has_kernels(each, torch.cuda.get_arch_list()), capabilities)):
            return Gpus(len(usable))
        cause = f"this PyTorch (CUDA {cuda}) has no code for a {torch.cuda.get_device_name(0)}"
        return _unusable(cause, f"To use it, {OTHER_BUILD}.")


def _unusable(cause: str, remedy: str) -> Gpus:
    return Gpus(0, UserError(f"This machine's GPU cannot be used: {cause}.", remedy))


def require_gpu() -> None:
    if not (found := find_gpus()).count:
        raise found.error or UserError("PyTorch finds no GPU here.", "Use --device cpu.")


@cache
def best_device() -> str:
    """What `--device auto` means here. A GPU that cannot be used is reported once."""
    if error := find_gpus().error:
        log.warning("%s The CPU is used instead. %s", error.cause, error.remedy)
    return "cuda" if find_gpus().count else "cpu"


def safe_threads(threads: int) -> int:
    """On macOS, torch and XGBoost each load their own OpenMP, and a process with both crashes if it starts threads."""
    return 1 if sys.platform == "darwin" and {"torch", "xgboost"} <= sys.modules.keys() else threads


DeviceChoice = Literal["auto", "cpu", "cuda"]


def local_device(asked: str) -> str:
    """`cpu` or `cuda`, for the value of `--device`. A GPU that is asked for and cannot be used is refused."""
    if asked not in get_args(DeviceChoice):
        raise unknown_name("device", asked, get_args(DeviceChoice))
    if asked == "cuda":
        require_gpu()
    return best_device() if asked == "auto" else asked
