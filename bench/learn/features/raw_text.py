"""A step's notes as they were written, for a model that reads text in its own way."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.core import versions
from bench.core.cohort import Cohort
from bench.core.features import Featuriser
from bench.core.inputs import SEPARATOR, Texts
from bench.learn.features.notes import by_step, note_texts, notes_file, step_notes, steps_key
from bench.learn.features.ragged import RaggedArray, write_ragged
from bench.learn.features.reuse import share_files
from bench.text.arrays import strings, unpack
from bench.utils.arrays import Ints
from bench.utils.serialise import digest


def _write(cohort: Cohort, folder: Path) -> None:
    steps = step_notes(cohort)
    nothing, separator = (pa.scalar(text, pa.large_string()) for text in ("", SEPARATOR))

    def notes() -> Iterator[tuple[Ints, RaggedArray]]:
        for ids, texts in note_texts(notes_file(cohort), steps.values):
            yield ids, RaggedArray(*unpack(pc.binary_join_element_wise(strings(texts), nothing, separator)))

    write_ragged(folder, by_step(steps, notes(), np.uint8, folder))


class TextFeaturiser(Featuriser):
    def learn(self, cohort: Cohort, folder: Path) -> None:
        """There is nothing to learn."""

    def apply(self, learned: Path, cohort: Cohort, folder: Path) -> list[str]:
        key = digest(versions.FEATURES, steps_key(cohort, self.cache))
        return share_files(self.cache, "step-texts", key, lambda files: _write(cohort, files), folder)

    def open(self, learned: Path, applied: Path) -> Texts:
        texts = RaggedArray.open(applied, np.uint8)
        return Texts(texts.values, texts.offsets)
