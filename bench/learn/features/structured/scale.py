"""Puts a column's values in bins of many people each, and scores each bin by its rank.

So an outlier or a skewed lab cannot sway a linear model, and neither a scale nor a tree's threshold is anyone's value.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from bench.utils.arrays import Floats, Ints, offsets_of

type Numbers = NDArray[np.float64]

MOST_BINS = 63
SMALLEST_SCORE = 0.001
"""No score is 0, which a sparse matrix would take for a missing value."""


@dataclass(frozen=True)
class Scale:
    """A value below `edges[0]` gets `scores[0]`, and one from `edges[i]` up to the next edge gets `scores[i + 1]`."""

    edges: tuple[float, ...]
    scores: tuple[float, ...]


def _round_between(low: Numbers, high: Numbers) -> Numbers:
    """A number with few digits strictly between each pair."""
    step = 10 ** np.floor(np.log10((high - low) / 2))
    return np.array([float(f"{value:.12g}") for value in np.round((low + high) / 2 / step) * step])


def learn_scale(values: Numbers, min_people: int, counts: bool) -> Scale:
    """From one value of each person.

    Args:
        values: At least one.
        min_people: The fewest values in a bin.
        counts: Whether a missing value means fewer than any. The scores then rise from 1, and are otherwise centred.
    """
    ordered = np.sort(values)
    least = max(min_people, -(-len(ordered) // MOST_BINS))
    # Values that differ only by the rounding of a sum are one value.
    steps = np.flatnonzero(np.diff(ordered) > 1e-9 * np.maximum(np.abs(ordered[1:]), np.abs(ordered[:-1]))) + 1
    cuts, steps = [0], steps[steps <= len(ordered) - least]
    while (following := steps.searchsorted(cuts[-1] + least)) < len(steps):
        cuts.append(int(steps[following]))
    if len(cuts) == 1:
        return Scale((), (1.0,))
    bounds = np.array([*cuts, len(ordered)])
    shares, scores = np.diff(bounds) / len(ordered), ndtri((bounds[1:] + bounds[:-1]) / 2 / len(ordered))
    scores -= shares @ scores
    scores = 1 + (scores - scores[0]) / 2 if counts else scores / np.sqrt(shares @ scores**2)
    scores = np.where(np.abs(scores) < SMALLEST_SCORE, SMALLEST_SCORE, scores).round(3)
    edges = _round_between(ordered[bounds[1:-1] - 1], ordered[bounds[1:-1]])
    return Scale(tuple(edges.tolist()), tuple(scores.tolist()))


class Scales:
    """The scales of all columns, applied together."""

    def __init__(self, scales: Sequence[Scale]) -> None:
        self._edges = np.full((len(scales), MOST_BINS + 1), np.inf)
        for edges, scale in zip(self._edges, scales, strict=True):
            edges[: len(scale.edges)] = scale.edges
        self._scores = np.array([score for scale in scales for score in scale.scores], np.float32)
        self._first = offsets_of(np.array([len(scale.scores) for scale in scales], np.int64))

    def scores(self, columns: Ints, values: Numbers) -> Floats:
        """A binary search of each value in its own column's edges."""
        edges, first = self._edges.ravel(), columns * (MOST_BINS + 1)
        place, step = first.copy(), (MOST_BINS + 1) // 2
        while step:
            place += step * (edges[place + (step - 1)] <= values)
            step //= 2
        return self._scores[self._first[columns] + place - first]
