"""Pads a batch to one of a few shapes, since a CUDA graph serves only one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .loader import Arrays


def _rounded(size: int, bits: int = 0) -> int:
    """Up to a power of two or, with `bits`, to the next of 2^(bits - 1) sizes in each doubling."""
    last = max(0, size - 1)
    dropped = max(0, last.bit_length() - bits)
    return ((last >> dropped) + 1) << dropped


def _grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    return np.concatenate([array, np.zeros((size - len(array), *array.shape[1:]), array.dtype)])


def _padded_tokens(arrays: Arrays, name: str, fine: bool) -> Arrays:
    """One input's arrays. The added tokens are spread over added steps, and `real` marks the other steps."""
    steps, tokens = len(arrays[f"{name}.offsets"]) - 1, len(arrays[f"{name}.ids"])
    all_steps, all_tokens = _rounded(steps + 1), _rounded(tokens, 4 if fine else 0)
    added = np.linspace(tokens, all_tokens, all_steps - steps + 1, dtype=np.int64)
    offsets = np.append(arrays[f"{name}.offsets"][:-1], added)
    return {key: _grown(arrays[key], all_tokens) for key in (f"{name}.ids", f"{name}.fetched") if key in arrays} | {
        f"{name}.step": np.repeat(np.arange(all_steps), np.diff(offsets)),
        f"{name}.offsets": offsets,
        f"{name}.places": np.arange(_rounded(len(arrays[f"{name}.places"]))),
        "real": np.arange(all_steps) < steps,
    }


def bucket(arrays: Arrays, examples: int, fine: bool = False) -> Arrays:
    """The same batch with so many examples, and its other sizes rounded up to powers of two.

    Added examples repeat the last one with a share of 0. Added tokens belong to added steps, which no example reads.
    With `fine`, for an encoder that pays for every token, the number of tokens grows by less than an eighth.
    """
    rows, times = arrays["index"].shape
    again, later = np.minimum(np.arange(examples), rows - 1), np.minimum(np.arange(_rounded(times)), times - 1)
    padded: Arrays = {
        name: arrays[name][again] for name in ("lengths", "window", "labels", "weights") if name in arrays
    }
    padded |= {name: arrays[name][again[:, None], later] for name in ("index", "hours", "gaps")}
    for key in arrays:
        if key.endswith(".ids"):
            padded |= _padded_tokens(arrays, key.removesuffix(".ids"), fine)
    return padded | {"share": _grown(arrays["share"], examples)}
