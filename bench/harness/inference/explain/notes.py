"""Reads back the text of a cohort's steps."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core.cohort import Cohort
from bench.core.inputs import SEPARATOR
from bench.learn.features.note_lists import places
from bench.learn.features.notes import note_texts, step_notes
from bench.text.arrays import strings
from bench.utils.arrays import Ints


def step_texts(cohort: Cohort, steps: Ints) -> pa.Array:
    """Each step's notes or, for a source without text, its observations."""
    if cohort.notes is None:
        return strings(pc.binary_join(cohort.steps["observations"].take(steps), " "))
    notes, ids, parts = step_notes(cohort).take(steps), [np.zeros(0, np.int64)], [strings([])]
    for some, texts in note_texts(cohort.notes, notes.values):
        ids.append(some)
        parts.append(strings(texts))
    texts = pa.concat_arrays(parts).take(places(notes.values, np.concatenate(ids)))
    return pc.binary_join(pa.LargeListArray.from_arrays(notes.offsets, texts), pa.scalar(SEPARATOR, texts.type))
