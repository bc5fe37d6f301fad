"""Steps and examples as sparse rows of terms."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bench.core.examples import Examples, Floats, Ints, Terms, offsets_of, ranges
from bench.core.privacy import MIN_PATIENTS
from bench.learn.features.ragged import RaggedArray, runs

STEPS_AT_ONCE = 4096


def lists_of(terms: Terms, steps: Ints) -> RaggedArray:
    return RaggedArray(terms.ids, terms.offsets).take(steps)


def counts(rows: RaggedArray, width: int, weights: Floats | None = None) -> sparse.csr_array:
    """[lists, width]: how often each list holds each id, or the sum of those values' weights."""
    data = np.ones(len(rows.values), np.float32) if weights is None else weights.astype(np.float32)
    matrix = sparse.csr_array((data, rows.values.astype(np.int32), rows.offsets.astype(np.int32)), (len(rows), width))
    matrix.sum_duplicates()
    return matrix


def last_step(terms: Terms, examples: Examples) -> sparse.csr_array:
    return counts(lists_of(terms, examples.last), len(terms.vocabulary))


def timelines(examples: Examples) -> tuple[Ints, RaggedArray]:
    """The distinct steps that the examples read, and for each example the positions of its steps among them."""
    steps, places = np.unique(ranges(examples.start, examples.stop), return_inverse=True)
    return steps, RaggedArray.of(places, examples.stop - examples.start)


def parts(examples: Examples) -> Iterator[Examples]:
    """A few examples at a time, so that the rows of a large split are never all in memory."""
    return (examples.take(run) for run in runs(examples.stop - examples.start, STEPS_AT_ONCE))


def in_parts(examples: Examples, compute: Callable[[Examples], NDArray[Any]]) -> Floats:
    return np.concatenate([compute(part) for part in parts(examples)]).astype(np.float32)


def shared_keys(examples: Examples, keys_of: Callable[[Ints], RaggedArray], limit: int) -> Ints:
    """The `limit` commonest keys that `MIN_PATIENTS` people have, sorted. `keys_of` gives steps' keys, below 2^40."""
    steps, first = np.unique(ranges(examples.start, examples.stop), return_index=True)
    patients = np.repeat(examples.patient, examples.stop - examples.start)[first]
    order = np.argsort(patients, kind="stable")
    steps_of = RaggedArray(steps[order], offsets_of(np.unique(patients, return_counts=True)[1]))
    keys, totals = np.zeros(0, np.int64), np.zeros(0, np.int64)
    for run in runs(steps_of.lengths, STEPS_AT_ONCE):
        group = steps_of.take(run)
        found = keys_of(group.values)
        pairs = np.sort(found.values.astype(np.int64) << 16 | group.owners[found.owners])
        new, patients = np.unique(pairs[np.diff(pairs, prepend=-1) != 0] >> 16, return_counts=True)
        keys, places = np.unique(np.concatenate([keys, new]), return_inverse=True)
        totals = np.bincount(places, np.concatenate([totals, patients])).astype(np.int64)
    commonest = np.argsort(-totals, kind="stable")[:limit]
    return np.sort(keys[commonest[totals[commonest] >= MIN_PATIENTS]])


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
