"""The synthetic hospital: invented patients in the real file formats, with each patient's true risk."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from bench.core.cohort import Cohort
    from bench.core.records import Source

Format = Literal["mimic3", "mimic4", "omop", "fhir", "n2c2", "tables"]
PATIENTS = 700
MAX_PATIENTS = 100_000


def write(folder: Path, format: Format, patients: int | None = None, seed: int = 0, real_size: bool = False) -> None:
    """Write a synthetic hospital. The same arguments give the same files.

    Args:
        folder: A new or empty folder.
        format: The layout of the files.
        patients: How many, up to 100,000. The default is 700.
        seed: The seed of every random draw.
        real_size: Whether each patient gets as much data as one of MIMIC-III has.
    """
    from bench.records.synthetic.writer import write_hospital

    write_hospital(Path(folder), format, PATIENTS if patients is None else patients, seed, real_size)


def true_risk(source: Source, task_name: str, cohort: Cohort) -> NDArray[np.float32] | None:
    """[examples, labels]: each label's probability given the hidden state, or None where that is not defined.

    The training rows of a hospital-acquired task are NaN, since their times are chosen with hindsight.
    """
    from bench.records.synthetic.truth import look_up

    return look_up(source, task_name, cohort)
