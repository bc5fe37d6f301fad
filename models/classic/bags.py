"""Steps and examples as sparse rows of terms."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bench.core.examples import Examples
from bench.core.inputs import Terms
from bench.learn.features.ragged import RaggedArray, runs
from bench.utils.arrays import Floats, Ints

from .running import follows

STEPS_AT_ONCE = 4096


def lists_of(terms: Terms, steps: Ints) -> RaggedArray:
    return RaggedArray(terms.ids, terms.offsets).take(steps)


def last_step(terms: Terms, examples: Examples) -> sparse.csr_array:
    return lists_of(terms, examples.last).counts(len(terms.vocabulary))


def parts(examples: Examples) -> Iterator[Examples]:
    """A few examples at a time, so that the rows of a large split are never all in memory."""
    start, stop = examples.start, examples.stop
    unread = stop - np.where(follows(start, stop), np.roll(stop, 1), start)
    return (examples.take(run) for run in runs(np.maximum(unread, 1), STEPS_AT_ONCE))


def in_order_of_steps(examples: Examples) -> tuple[Examples, Ints]:
    """The examples with those of a timeline together and in order, and the position there of each that was given."""
    order = np.lexsort([examples.start, examples.stop])
    return examples.take(order), np.argsort(order)


def in_parts(examples: Examples, compute: Callable[[Examples], NDArray[Any]]) -> Floats:
    ordered, places = in_order_of_steps(examples)
    return np.concatenate([compute(part) for part in parts(ordered)]).astype(np.float32)[places]


def z_scores(rows: Iterable[tuple[sparse.csr_array, Examples]], train: Examples) -> Floats:
    """[columns, labels]: the strength of each column's association with each label, under the label weights.

    `rows` gives the training examples in parts, each with its matrix.
    """

    def weights_of(examples: Examples) -> NDArray[np.float64]:
        """Without label weights, one column serves for all labels."""
        known = examples.label_weights
        return np.ones((len(examples), 1)) if known is None else known.astype(np.float64)

    size = np.maximum(weights_of(train).sum(0), 1e-9)
    rates = (weights_of(train) * train.y).sum(0) / size
    covariance = total = squares = np.zeros(())
    for x, part in rows:
        x, weights = x.astype(np.float64).T, weights_of(part)
        covariance = covariance + x @ (weights * (part.y - rates))
        total, squares = total + x @ weights, squares + x.power(2) @ weights
    # Two more typical values in the spread keep a column that few examples have from ranking high by chance.
    spread = np.maximum(squares - total**2 / size, 0) + 2 * (squares / np.maximum(total, 1e-9)) ** 2
    return np.asarray(np.abs(covariance) / np.sqrt(spread + 1e-12), np.float32)
