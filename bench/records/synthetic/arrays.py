"""Array helpers. A time is a count of seconds since 1970."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator
from numpy.typing import NDArray

type Ints = NDArray[np.int64]
type Floats = NDArray[np.float64]
type Mask = NDArray[np.bool_]

MINUTE, HOUR, DAY = 60, 3_600, 86_400
YEAR = 31_557_600


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logits)))


def chance(rng: Generator, size: int, probability: float | Floats) -> Mask:
    return rng.random(size) < probability


def minutes(rng: Generator, size: int, low: int, high: int) -> Ints:
    return rng.integers(low, high, size) * MINUTE


def spread(counts: Ints) -> tuple[Ints, Ints]:
    """Repeat each index i `counts[i]` times, and number its repeats: [2, 1] gives [0, 0, 1] and [0, 1, 0]."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def stamps(times: Ints, known: Mask | None = None) -> pa.Array:
    return pa.array(times, pa.timestamp("s"), mask=None if known is None else ~known)


def named(names: Sequence[str | None], index: NDArray[Any]) -> pa.Array:
    return pa.array(names, pa.string()).take(index.astype(np.int64))


def one_of(rng: Generator, size: int, shares: dict[str, float]) -> pa.Array:
    return named(list(shares), rng.choice(len(shares), size, p=list(shares.values())))


def say(rng: Generator, where: Mask, phrases: Sequence[str], frame: str = "{} ") -> pa.Array:
    """A random phrase, put into the template `frame`, in the rows where `where` is true. Other rows are empty."""
    return named(["", *map(frame.format, phrases)], where * rng.integers(1, len(phrases) + 1, len(where)))


def only(where: Mask, text: pa.Array | str) -> pa.Array:
    return pc.if_else(where, text, "")


def joined(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def digits(numbers: NDArray[Any]) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def date_text(times: Ints) -> pa.Array:
    return stamps(times).cast(pa.date32()).cast(pa.string())


def table(columns: dict[str, Any]) -> pa.Table:
    """A table in which a column may be one value for all rows. The first must be an array."""
    size = len(next(iter(columns.values())))
    return pa.table(
        {
            name: pa.repeat(value, size) if value is None or isinstance(value, str | int) else value
            for name, value in columns.items()
        }
    )


def stack(*tables: pa.Table) -> pa.Table:
    return pa.concat_tables(tables, promote_options="permissive")
