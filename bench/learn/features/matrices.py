"""Reads values and names out of sparse matrices."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bench.core.inputs import Texts


def row_numbers(matrix: sparse.csr_array) -> NDArray[np.int64]:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def with_values(matrix: sparse.csr_array, values: NDArray[np.floating]) -> sparse.csr_array:
    """Other values in the places of a matrix's stored ones. The two share their indices."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def spread(
    values: NDArray[np.floating] | sparse.csr_array, columns: NDArray[np.integer], width: int
) -> sparse.csr_array:
    """[rows, width] with values [rows, columns] in those columns."""
    some = sparse.csr_array(values)
    return sparse.csr_array((some.data, columns[some.indices], some.indptr), (some.shape[0], width))


def values_at(matrix: sparse.csr_array, rows: NDArray[np.integer], columns: NDArray[np.integer]) -> NDArray[np.float64]:
    """`matrix[rows, columns]`, by binary search. SciPy scans a row for each value unless many values are asked for."""
    matrix, width = matrix.sorted_indices(), np.int64(matrix.shape[1])
    found = positions(rows * width + columns, row_numbers(matrix) * width + matrix.indices)
    return np.asarray(np.append(matrix.data.astype(np.float64), 0)[found])


def positions(keys: NDArray[np.integer], among: NDArray[np.integer]) -> NDArray[np.int64]:
    """The position of each key in the sorted array `among`, or -1."""
    if not len(among):
        return np.full(len(keys), -1)
    places = np.minimum(np.searchsorted(among, keys), len(among) - 1)
    return np.where(among[places] == keys, places, -1)


def named_rows(matrix: sparse.csr_array, names: Sequence[str] | Texts) -> list[dict[str, float]]:
    """For each row, its values that are not zero, added up by the names of their columns."""
    used, place = np.unique(matrix.indices, return_inverse=True)
    distinct, number = np.unique(np.array([names[column] for column in used.tolist()], object), return_inverse=True)
    merged = sparse.csr_array((matrix.data, number[place], matrix.indptr), (matrix.shape[0], len(distinct)), copy=True)
    merged.sum_duplicates()
    merged.eliminate_zeros()
    keys, values = distinct[merged.indices].tolist(), merged.data.tolist()
    return [dict(zip(keys[start:stop], values[start:stop], strict=True)) for start, stop in pairwise(merged.indptr)]
