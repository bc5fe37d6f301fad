"""Which examples of new data have nothing that a trained row can read."""

import numpy as np
from numpy.typing import NDArray

from bench.core.examples import Examples
from bench.core.inputs import Matrix

NO_VALUES = "no structured data that the model knows"


def reasons_for_no_risk(examples: Examples, of_notes: NDArray[np.str_] | None) -> NDArray[np.str_]:
    """Why each example gets no risk; empty if it gets one. A row that reads both kinds of input needs only one.

    `of_notes` says why each example's notes cannot be read. It is None if the row reads no notes.
    """
    matrices = [one for one in examples.inputs.values() if isinstance(one, Matrix) and one.columns]
    if not matrices:
        return np.full(len(examples), "") if of_notes is None else of_notes
    has_values = np.any([(one.stop > one.start)[examples.rows] for one in matrices], 0)
    if of_notes is None:
        return np.where(has_values, "", NO_VALUES)
    return np.where(has_values | (of_notes == ""), "", np.strings.add(of_notes, f", and there is {NO_VALUES}"))
