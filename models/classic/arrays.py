"""Named arrays in a file, without pickle."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

type Arrays = dict[str, NDArray[Any]]


def save_arrays(folder: Path, name: str, arrays: Arrays) -> None:
    save_file({key: np.array(array, order="C") for key, array in arrays.items()}, folder / f"{name}.safetensors")


def load_arrays(folder: Path, name: str) -> Arrays:
    return load_file(folder / f"{name}.safetensors")
