"""`score`: a board of risks that were made elsewhere, judged exactly as they are given."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pyarrow as pa

import bench
from bench.core.cohort import Cohort
from bench.core.errors import UserError
from bench.core.predictions import Calibration, FitReport, Risks
from bench.core.records import ReadOptions, Records
from bench.core.results import BoardMetadata, Row, RowFold
from bench.core.task import TaskOptions
from bench.harness.boards.command import read_flags, typed_flags
from bench.harness.boards.load import summary_of
from bench.harness.boards.naming import content_hash, placed, with_variant
from bench.harness.boards.update import add_rows
from bench.harness.options import RunOptions
from bench.harness.run import RunResult
from bench.harness.store.cohort_info import CohortInfo
from bench.harness.store.fits import write_fit
from bench.harness.store.folder import Store
from bench.harness.store.ground_truth import GROUND_TRUTH, write_ground_truth
from bench.harness.store.manifest import Manifest
from bench.records.predictions_file import MEDS_NAMES, PredictionsFile
from bench.records.sources.custom import read_labels
from bench.utils.arrays import Ints
from bench.utils.serialise import digest

TASK = "score"
UNTUNED_THRESHOLD = 0.5
AS_GIVEN = "The risks were made elsewhere and are judged as given: nothing was calibrated, and no threshold was tuned."

log = logging.getLogger(__name__)


def _folds(files: Sequence[Path], read: ReadOptions, examples: pa.Table) -> Ints:
    """Each example's fold, from the first file with a column `fold`. Risks of different folds are never compared."""
    for file in (PredictionsFile.read(path, (), read) for path in files):
        folds = file.batch.stored("fold")
        if folds.null_count < len(folds):
            return np.asarray(folds.take(file.rows_of(examples)).fill_null(0).to_numpy(), np.int64)
    return np.zeros(len(examples), np.int64)


def _risks(path: Path, folds: Sequence[Cohort], read: ReadOptions) -> list[Risks]:
    """[examples, labels] for each fold."""
    file = PredictionsFile.read(path, folds[0].label_names, read)
    file.refuse_other_than_risks()
    risks = file.scores(file.rows_of(pa.concat_tables(fold.examples.select(list(file.KEY_COLUMNS)) for fold in folds)))
    file.refuse_missing(risks, "examples")
    if unused := len(file.batch) - len(risks):
        log.warning("Not used: %s rows of %s that are no example to be scored.", f"{unused:,}", file.name)
    return list(np.split(risks, np.cumsum([len(fold.examples) for fold in folds])[:-1]))


def _empty_board(store: Store, records: Records, folds: Sequence[Cohort], options: RunOptions) -> Manifest:
    infos = [replace(CohortInfo.of(fold, store.cache), folds=len(folds)) for fold in folds]
    content = content_hash(store.cache, records.source)
    keys = tuple(digest(TASK, bench.__version__, content, info) for info in infos)
    for fold, info, key in zip(folds, infos, keys, strict=True):
        store.results.build(GROUND_TRUTH, key, partial(write_ground_truth, fold, info, None))
    source, horizon = records.source, options.task.horizon
    metadata = BoardMetadata(
        **replace(infos[0], remarks=(AS_GIVEN, *infos[0].remarks)).metadata(),
        dataset=options.name or source.name,
        task=TASK,
        profile="as-given",
        source_kind=source.kind,
        version=bench.__version__,
        threshold=options.threshold,
        rank_by=options.rank_by,
    )
    words = ["--labels", "FILE", *(["--horizon", f"{horizon:g}"] if horizon else []), *read_flags(options.read)]
    board = Manifest(metadata, keys, TASK, typed_flags(words, options), options.task, options.read, verb="score")
    board = with_variant(board, f"horizon-{horizon:g}" if horizon else "")
    return placed(store, board, content, list(source.files.values()))


def _row(store: Store, board: Manifest, name: str, folds: Sequence[Risks]) -> Row:
    keys = [digest(truth, risks.tolist()) for truth, risks in zip(board.ground_truth, folds, strict=True)]
    calibration = Calibration.of_risks([UNTUNED_THRESHOLD] * len(board.metadata.label_names))
    for key, risks in zip(keys, folds, strict=True):
        write = partial(write_fit, report=FitReport(), calibration=calibration, splits={"test": (risks, None)})
        store.results.build("fits", key, write)
    return Row(name, trained_here=False, folds=tuple(RowFold((key,)) for key in keys))


def _for_labels(read: ReadOptions) -> ReadOptions:
    """The reading options with MEDS's column names added, so that a MEDS file serves as labels too."""
    return replace(read, remembered=ReadOptions(MEDS_NAMES | {"labels": "boolean_value"}))


def score(labels: Path, predictions: Mapping[str, Path], options: RunOptions) -> RunResult:
    """Of the options, it reads `name`, `out`, `threshold`, `rank_by`, `read` and the task's `horizon`."""
    if not predictions or "" in predictions:
        raise UserError("No risks are named.", "Give --predictions NAME=FILE.")
    store = Store.open(options.out)
    records = read_labels(labels, _for_labels(options.read), store.cache)
    folds: list[Cohort] = import_module("bench.tasks.common.labels_only").labels_only_cohorts(
        records,
        TaskOptions(horizon=options.task.horizon),
        partial(_folds, [labels, *predictions.values()], options.read),
    )
    log.info("The labels are %s.", ", ".join(folds[0].label_names))
    risks = {name: _risks(path, folds, options.read) for name, path in predictions.items()}
    board = _empty_board(store, records, folds, options)
    manifest = add_rows(store, board, [_row(store, board, name, each) for name, each in risks.items()])
    return RunResult([summary_of(store, manifest)], set(predictions), failed=False)
