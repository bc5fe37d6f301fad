"""Whether a challenger beats a default by more than luck would, on held-out examples."""

import numpy as np
from numpy.typing import NDArray

from bench.utils.arrays import Ints

STANDARD_ERRORS = 1.5
"""The gain that a challenger needs. One that is no better than the default shows it about 7% of the time."""


def surely_positive(gains: NDArray[np.floating], person: Ints) -> bool:
    """Whether the examples' gains, such as their falls in loss, add up to more than `STANDARD_ERRORS`.

    People are taken to be independent, and the examples of one person are not.
    """
    totals = np.bincount(np.unique(person, return_inverse=True)[1], gains)
    return bool(totals.sum() > STANDARD_ERRORS * totals.std() * np.sqrt(len(totals)))
