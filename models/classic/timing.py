"""Features of an example that need no words: when its notes were written, and how long they are."""

import numpy as np
from numpy.typing import NDArray

from bench.core.examples import Examples
from bench.utils.arrays import Floats, offsets_of

from .columns import step_positions


def timing(examples: Examples) -> Floats:
    """[examples, 10]"""
    steps, last, count = examples.steps, examples.last, examples.stop - examples.start
    read, start, stop = step_positions(examples)
    totals, order, longest = offsets_of(steps.characters[read]), np.argsort(stop), np.zeros(len(examples))
    characters, bounds = totals[stop] - totals[start], np.stack([start, stop], 1)[order].ravel()
    longest[order] = np.maximum.reduceat(np.pad(steps.gaps[read], (0, 1)), bounds)[::2]
    columns: list[NDArray[np.number]] = [
        count,
        examples.window,
        steps.hours[last],
        steps.gaps[last],
        (steps.hours[last] - steps.hours[examples.start]) / np.maximum(count - 1, 1),
        longest,
        steps.characters[last],
        steps.characters[last] - steps.characters[np.maximum(last - 1, examples.start)],
        characters,
        characters / count,
    ]
    return np.stack(columns, 1).astype(np.float32)
