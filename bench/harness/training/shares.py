"""The smaller cohorts of a learning curve: nested shares of the people whom a model learns from."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bench.core.cohort import Cohort
from bench.utils.arrays import Ints
from bench.utils.columns import with_column

LEFT_OUT = "left out"


def with_share(cohort: Cohort, share: float) -> Cohort:
    """The cohort with this share of its training and validation people, and all of its test set.

    A smaller share lies within every larger one. The other examples keep their places, in no split.
    """
    if share == 1:
        return cohort
    splits = cohort.examples["split"].to_numpy().copy()
    for split in ("train", "valid"):
        rows = cohort.rows(split)
        splits[rows[_places(cohort, rows) >= share]] = LEFT_OUT
    return replace(cohort, examples=with_column(cohort.examples, "split", pa.array(splits, pa.string())))


def _places(cohort: Cohort, rows: Ints) -> NDArray[np.float64]:
    """Each example's place from 0 to 1 in a random order of people.

    People are ordered among those with the same rarest label, so that every share keeps its part of the cases.
    """
    people, person = np.unique(cohort.people().take(rows).to_numpy(), return_inverse=True)
    has = np.zeros((len(people), len(cohort.label_names)), bool)
    np.logical_or.at(has, person, cohort.labels()[rows] > 0)
    rarest = np.where(has.any(1), np.where(has, has.sum(0), len(people) + 1).argmin(1), -1)
    order, places = np.random.default_rng(0).permutation(len(people)), np.zeros(len(people))
    for stratum in np.unique(rarest):
        members = order[rarest[order] == stratum]
        places[members] = np.arange(len(members)) / len(members)
    return places[person]
