"""The ways in which a model may read the mentions of a term: all of them, or only those with certain attributes."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .flags import Flag

_DOUBTS = ~np.uint8(Flag.KEPT)
READINGS: dict[str, Callable[[NDArray[np.uint8]], NDArray[np.bool_]]] = {
    "any": lambda flags: flags >= 0,
    "affirmed": lambda flags: flags & _DOUBTS == 0,
    "negated": lambda flags: flags & Flag.NEGATED > 0,
    "unnegated": lambda flags: flags & Flag.NEGATED == 0,
    "historical": lambda flags: flags & _DOUBTS == Flag.HISTORICAL,
    "kept": lambda flags: flags & Flag.KEPT > 0,
}
"""Which mentions count in each reading, by their flags."""


def term_as_read(term: str, reading: str) -> str:
    """The name that an `Explanation` gives to a term's mentions of one reading, such as `ards [negated]`."""
    return term if reading == "any" else f"{term} [{reading}]"
