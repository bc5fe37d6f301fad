"""What some examples may read of their structured data, in the form that the leak check tests."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bench.core.cohort import Cohort
from bench.core.histories import histories_of
from bench.utils.arrays import Ints

MEASURED_SHARE = 0.25
"""A measurement that fewer of the examples have is tested only by whether they have it."""


@dataclass(frozen=True)
class StructuredSample:
    codes: list[str]
    holds: csr_array
    """[examples, codes]: whether it has the code. A last value of 0 means no, as it does in a column of yes and no."""
    last_values: dict[str, NDArray[np.float64]]
    """For each common measurement that is not yes or no, each example's last value, or NaN."""


def structured_sample(cohort: Cohort, rows: Ints) -> StructuredSample:
    """`rows` are positions in the cohort, in rising order."""
    numbered: dict[str, int] = {}
    parts = [(rows[:0], rows[:0], np.zeros(0))]
    for part in histories_of(cohort, rows):
        places = np.array([numbered.setdefault(code, len(numbered)) for code in part.codes], np.int64)
        parts.append((rows.searchsorted(part.rows[part.example]), places[part.code], part.numbers[part.stop - 1]))
    example, code, value = map(np.concatenate, zip(*parts, strict=True))
    holds = csr_array((value != 0, (example, code)), (len(rows), len(numbered)))
    measured, graded = (
        np.bincount(code, some, len(numbered)) for some in (~np.isnan(value), np.abs(value - 0.5) != 0.5)
    )
    kept = np.flatnonzero((measured >= MEASURED_SHARE * len(rows)) & (graded > 0))
    values, own = np.full((len(kept), len(rows)), np.nan), np.isin(code, kept)
    values[kept.searchsorted(code[own]), example[own]] = value[own]
    codes = list(numbered)
    return StructuredSample(codes, holds, {codes[place]: one for place, one in zip(kept, values, strict=True)})
