"""The labels of a table of rows, as a split needs them: to stratify people, and to choose who validates."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bench.core.cohort import LABEL, names_after
from bench.utils.dealing import assign_splits, shuffled_places

SEVEN_TO_ONE = {"train": 7.0, "valid": 1.0}
MOST_STRATIFIED = 60
"""A stratum has a bit for each label, so only the rarest labels take part."""


def has_class(rows: pa.Table, owner: NDArray[np.int64], value: int) -> NDArray[np.bool_]:
    """[owners, labels]: whether any row of the owner has this value of the label. Owners are numbered from 0."""
    names = names_after(LABEL, rows)
    found = np.zeros((len(names), owner.max(initial=-1) + 1), np.bool_)
    for owners, name in zip(found, names, strict=True):
        owners[owner[pc.equal(rows[LABEL + name].cast(pa.int8()), value).fill_null(False).to_numpy()]] = True
    return found.T


def numbered(ids: pa.ChunkedArray) -> NDArray[np.int64]:
    return np.asarray(pc.index_in(ids, pc.unique(ids)).to_numpy(), np.int64)


def strata(rows: pa.Table, unit: str = "person") -> pa.Array:
    """For each row, a number for the combination of labels that its unit ever has. The rarest label counts most."""
    owner, names = numbered(rows[unit]), names_after(LABEL, rows)
    ever = has_class(rows, owner, 1)
    counts = ever.sum(0)
    rarest = sorted(range(len(names)), key=lambda label: (counts[label], names[label]))[:MOST_STRATIFIED]
    return pa.array((ever[:, rarest] @ (1 << np.arange(len(rarest))[::-1]))[owner])


def draw_validation(rows: pa.Table) -> NDArray[np.bool_]:
    """The rows of a stratified eighth of the people, adjusted so that both sides have each class where they can.

    Training comes first: a class that only one person has stays there.
    """
    person = shuffled_places(rows["person"])
    classes = np.hstack([has_class(rows, person, 1), has_class(rows, person, 0)])
    valid = np.zeros(len(classes), np.bool_)
    valid[person] = assign_splits(rows["person"], SEVEN_TO_ONE, strata(rows)).to_numpy(zero_copy_only=False) == "valid"
    rarest_first = [classes[:, column] for column in np.argsort(classes.sum(0), kind="stable")]
    for members in rarest_first:
        if valid[members].all():
            valid[np.flatnonzero(members)[:1]] = False
    for members in rarest_first:
        if not valid[members].any():
            last_of_a_class = classes[:, classes[~valid].sum(0) == 1].any(1)
            valid[np.flatnonzero(members & ~last_of_a_class)[:1]] = True
    return valid[person]
