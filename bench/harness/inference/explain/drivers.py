"""What drove each explained prediction, cut down to what matters: its words, steps and structured inputs."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bench.core.features import FEATURISERS
from bench.harness.inference.explain.notes import step_texts
from bench.harness.inference.explain.weights import Weights
from bench.harness.inference.explain.words import Words, word_weights
from bench.harness.inference.scored_data import ScoredData
from bench.learn.features.matrices import row_numbers
from bench.report.explanation import Drivers, Mark, WeightedInput, WeightedStep, WeightedWord
from bench.text import Terminology, load_terminology
from bench.utils.arrays import Ints, ranges

MOST_WORDS, MOST_STEPS, MOST_INPUTS = 12, 10, 12
LEAST_WEIGHT = 0.005
"""In log-odds. A smaller weight changes the odds by under half a percent."""
LEAST_SHARE = 0.05
"""A weight is also negligible below this share of the largest of its kind."""


def leading(weights: NDArray[np.float64], most: int) -> Ints:
    """The positions of the weights that are not negligible, the largest first."""
    sizes = np.abs(weights)
    best = np.argsort(-sizes, kind="stable")[:most]
    return best[sizes[best] >= max(LEAST_WEIGHT, LEAST_SHARE * sizes.max(initial=0))]


@dataclass(frozen=True)
class _Placed:
    """The weights of one prediction's words: one element for each word of each step."""

    word: Ints
    """A position in `Words`."""
    step: Ints
    """Counted from the prediction's first."""
    weight: NDArray[np.float64]


def _drivers(
    first: int, steps: NDArray[np.float64], placed: _Placed, inputs: dict[str, float], words: Words, texts: pa.Array
) -> Drivers:
    """`first` is the cohort's number of the first step that the prediction reads, and `steps` their weights."""
    _, number = np.unique(words.key[placed.word], return_inverse=True)
    totals = np.bincount(number, placed.weight)
    listed, places = [], []
    for best in leading(totals, MOST_WORDS).tolist():
        own = np.flatnonzero(number == best)
        top = own[np.argmax(placed.weight[own] * np.sign(totals[best]))]
        text, context = words.shown(placed.word[top], texts)
        listed.append(WeightedWord(text, context, float(totals[best]), first + int(placed.step[top])))
        places.append(own[np.abs(placed.weight[own]) >= LEAST_SHARE * abs(placed.weight[top])])

    shown = {len(steps) - 1, *leading(steps, MOST_STEPS).tolist(), *(word.step - first for word in listed)}
    marks: dict[int, list[Mark]] = {step: [] for step in sorted(shown)}
    for index, own in enumerate(places):
        for word, step, weight in zip(*(each[own].tolist() for each in vars(placed).values()), strict=True):
            if step in marks:
                marks[step] += [Mark(start, end, weight, index) for start, end in words.occurrences(word)]
    names, values = list(inputs), np.array([*inputs.values()])
    return Drivers(
        words=listed,
        inputs=[WeightedInput(names[best], float(values[best])) for best in leading(values, MOST_INPUTS)],
        steps=[WeightedStep(first + step, float(steps[step]), sorted(own)) for step, own in marks.items()],
        other_steps=len(steps) - len(shown),
        other_weight=float(np.delete(steps, list(shown)).sum()),
    )


def _terminology(scored: ScoredData) -> Terminology | None:
    """The run's terminology, if the row reads its concepts in notes."""
    inputs = (name for row in scored.fitted.run.rows() for name in row.folds[0].featurisers)
    if scored.terminology and scored.cohort.notes and any(FEATURISERS[name].concepts for name in inputs):
        return load_terminology(scored.terminology, scored.cache)
    return None


def drivers_of(scored: ScoredData, examples: Ints, weights: Weights) -> Iterator[Drivers]:
    """For each prediction of `weights`, which is of the example at the same position in `examples`."""
    start, stop = scored.examples.start[examples], scored.examples.stop[examples]
    steps, text_of_row = np.unique(ranges(start, stop), return_inverse=True)
    texts, terms = step_texts(scored.cohort, steps), weights.terms
    terms = terms.append_column("text", pa.array(text_of_row[terms["row"].to_numpy()]))
    words, matrix = word_weights(texts, _terminology(scored), terms, len(text_of_row))
    rows = row_numbers(matrix)
    for index, (low, high) in enumerate(pairwise(weights.offsets.tolist())):
        own = slice(matrix.indptr[low], matrix.indptr[high])
        placed = _Placed(matrix.indices[own], rows[own] - low, matrix.data[own])
        yield _drivers(
            int(start[index]), weights.steps[low:high], placed, dict(weights.structured[index]), words, texts
        )
