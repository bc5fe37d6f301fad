"""Asks a row's models what drove some predictions, and takes the mean of their explanations."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bench.core.features import FEATURISERS, FeatureOptions
from bench.core.model import Explanation
from bench.harness.inference.fitted_row import FittedRow, StoredFit
from bench.harness.inference.scored_data import ScoredData
from bench.learn.features import featuriser
from bench.text.readings import term_as_read
from bench.utils.arrays import Ints, offsets_of, ranges
from bench.utils.progress import progress

MOST_PREDICTIONS, MOST_STEPS = 1000, 30_000
"""Summed over the fits that are asked. A page of many patients then stays quick, and one of a few uses every fit."""
_TERMS = pa.schema({"row": pa.int64(), "term": pa.string(), "weight": pa.float64()})


@dataclass(frozen=True)
class Weights:
    """Parts of the log-odds of some predictions. A row is one step of one prediction."""

    offsets: Ints
    """Where each prediction's rows begin, and then their number."""
    steps: NDArray[np.float64]
    """[rows]"""
    terms: pa.Table
    """`row`, `term` and `weight`. A term of a row may come several times."""
    structured: list[Counter[str]]
    """For each prediction, by column."""
    fits: int
    """How many fits they are the mean of. It is 0 if the model gives no explanation."""


def distinct_fits(fitted: FittedRow) -> list[StoredFit]:
    """Each of the row's fits once. Every fold of the first seed comes before the other seeds."""
    return list(dict.fromkeys(chain(*fitted.fits)))


def _models(fit: StoredFit) -> Iterator[tuple[StoredFit, NDArray[np.float64]]]:
    """The fits that have a model, each with the factors [labels] from its logits to this fit's log-odds."""
    factor = 1 / np.array(fit.calibration.temperature)
    if not fit.members:
        yield fit, factor
    for member in fit.members:
        yield from ((own, inner * factor / len(fit.members)) for own, inner in _models(member))


def _terms(found: Sequence[Explanation], rows: Ints, factor: float, reading: str) -> pa.Table:
    steps = [terms for one in found for terms in one.terms]
    names = pa.array(list(chain(*steps)), pa.string()).dictionary_encode()
    read = pa.array([term_as_read(name, reading) for name in names.dictionary.to_pylist()], pa.string())
    weights = np.fromiter(chain(*(terms.values() for terms in steps)), np.float64) * factor
    return pa.table([np.repeat(rows, [*map(len, steps)]), read.take(names.indices), weights], _TERMS.names)


def _reading(scored: ScoredData, fit: StoredFit) -> str:
    """Which mentions of a term the model's inputs hold."""
    inputs = [name for name in fit.row.folds[fit.fold].featurisers if FEATURISERS[name].reads == "notes"]
    readings = {featuriser(name, FeatureOptions(), scored.cache).reading for name in inputs}
    return readings.pop() if scored.cohort.notes and len(readings) == 1 else "any"


def mean_weights(scored: ScoredData, examples: Ints, labels: Ints) -> Weights:
    """Prediction i is that of the label `labels[i]` for the example `examples[i]`."""
    offsets = offsets_of((scored.examples.stop - scored.examples.start)[examples])
    affordable = min(MOST_PREDICTIONS // (len(examples) + 1), MOST_STEPS // (offsets[-1] + 1))
    fits = distinct_fits(scored.fitted)[: max(affordable, 1)]
    steps, terms, structured = np.zeros(offsets[-1]), [], [Counter[str]() for _ in examples]
    asked = list(product(chain(*map(_models, fits)), np.unique(labels).tolist()))
    with progress("Explaining", len(asked)) as advance:
        for (fit, factors), label in asked:
            model, inputs = scored.fitted.model(fit, scored.examples)
            own, factor = np.flatnonzero(labels == label), factors[label] / len(fits)
            if found := model.explain(inputs.take(examples[own]), label):
                rows = ranges(offsets[own], offsets[own + 1])
                steps[rows] += factor * np.concatenate([one.steps for one in found])
                terms.append(_terms(found, rows, factor, _reading(scored, fit)))
                for prediction, one in zip(own, found, strict=True):
                    structured[prediction].update({name: factor * weight for name, weight in one.structured.items()})
            advance(1)
    table = pa.concat_tables([_TERMS.empty_table(), *terms])
    return Weights(offsets, steps, table, structured, len(fits) if terms else 0)
