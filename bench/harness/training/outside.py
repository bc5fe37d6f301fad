"""Turns scores that were made elsewhere, such as a vendor's or a Braden total, into a row of a board."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from bench.core import versions
from bench.core.cohort import Cohort
from bench.core.predictions import FitReport
from bench.core.records import ReadOptions
from bench.core.results import Row, RowFold
from bench.harness.store.fits import write_fit
from bench.harness.training.cohorts import cohort_of
from bench.harness.training.experiment import Experiment
from bench.records.predictions_file import PredictionsFile
from bench.scoring.calibration import calibrate
from bench.scoring.metrics import chance_auroc_error, macro_auroc, macro_mcc
from bench.utils.arrays import Floats, Ints
from bench.utils.serialise import digest

type Scores = NDArray[np.float64]

CLEARLY_REVERSED = 3.0
"""A risk is turned round only if its AUROC is so many standard errors under 0.5. Any other score is, if it is under."""


def _scores(file: PredictionsFile, cohort: Cohort) -> Scores:
    """[examples, labels] from the file. It must have every example, or all but the training examples."""
    scores, train = file.scores(file.rows_of(cohort.examples)), cohort.rows("train")
    if np.isnan(scores[train]).all():
        file.refuse_missing(np.delete(scores, train, 0), "validation and test examples")
    else:
        file.refuse_missing(scores, "examples")
    return scores


def _as_logits(scores: Scores, seen: Ints, cases: NDArray[np.bool_]) -> tuple[Scores, bool]:
    """One label's scores on a scale that calibration suits, and whether they were turned round.

    `seen` are the examples that may decide that, and `cases` their labels.
    """
    if risks := bool(np.nanmin(scores) >= 0 and np.nanmax(scores) <= 1):
        inside = scores[(scores > 0) & (scores < 1)]
        edge = max(min(inside.min(initial=0.002), 1 - inside.max(initial=0.998)) / 2, 1e-16)  # keeps 0 and 1 outermost
        logits = logit(scores.clip(edge, 1 - edge))
    else:
        logits = (scores - scores[seen].mean()) / (scores[seen].std() or 1.0)
    if cases.all() or not cases.any():
        return logits, False
    error = chance_auroc_error(int(cases.sum()), int((~cases).sum()))
    auroc = macro_auroc(logits[seen, None].astype(np.float32), cases[:, None].astype(np.int8))
    return (-logits, True) if auroc < 0.5 - risks * CLEARLY_REVERSED * error else (logits, False)


def _write(file: PredictionsFile, cohort: Cohort, folder: Path) -> None:
    scores, labels, weights = _scores(file, cohort), cohort.labels(), cohort.label_weights()
    valid, test = cohort.rows("valid"), cohort.rows("test")
    usable = ~np.isnan(scores) & ~cohort.unknown()
    usable[test] = False
    logits: Floats = np.zeros(scores.shape, np.float32)
    remarks = []
    for place, label in enumerate(cohort.label_names):
        seen = np.flatnonzero(usable[:, place])
        logits[:, place], turned = _as_logits(scores[:, place], seen, labels[seen, place] > 0)
        remarks += [f"A lower score means a higher risk of {label}."] * turned
    valid_weights = None if weights is None else weights[valid]
    calibration = calibrate(logits[valid], labels[valid], "strict", valid_weights)
    score = macro_mcc(calibration.decisions(logits[valid]), labels[valid], valid_weights)
    outputs = {"valid": (logits[valid], None), "test": (logits[test], None)}
    write_fit(folder, FitReport(score=score, remarks=remarks), calibration, outputs)


def outside_row(name: str, path: Path, folds: Sequence[Experiment], seeds: int, read: ReadOptions) -> Row:
    """The file's scores, calibrated in each fold on its validation examples."""
    store = folds[0].store
    file, content = PredictionsFile.read(path, folds[0].info().layout.label_names, read), store.cache.content(path)
    keys = [digest(versions.SCORING, fold.key, content, replace(read, remembered=None)) for fold in folds]
    for fold, key in zip(folds, keys, strict=True):
        if not store.results.has("fits", key):
            store.results.build("fits", key, partial(_write, file, cohort_of(fold)))
    return Row(name, trained_here=False, folds=tuple(RowFold((key,) * seeds) for key in keys))
