"""Features of an example that need no words: when its notes were written, and how long they are."""

import numpy as np

from bench.core.examples import Examples, Floats, ranges


def timing(examples: Examples) -> Floats:
    """[examples, 10]"""
    steps, last, count = examples.steps, examples.last, examples.stop - examples.start
    read, firsts = ranges(examples.start, examples.stop), np.cumsum(count) - count
    characters = np.add.reduceat(steps.characters[read], firsts)
    columns = [
        count,
        examples.window,
        steps.hours[last],
        steps.gaps[last],
        (steps.hours[last] - steps.hours[examples.start]) / np.maximum(count - 1, 1),
        np.maximum.reduceat(steps.gaps[read], firsts),
        steps.characters[last],
        steps.characters[last] - steps.characters[np.maximum(last - 1, examples.start)],
        characters,
        characters / count,
    ]
    return np.stack(columns, 1).astype(np.float32)
