"""The Python interface: what the commands do, with pandas frames for data and for results."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.core.registry import Names
from bench.core.task import TaskOptions
from bench.harness import run as running
from bench.harness.boards.load import load_predictions, summary_of
from bench.harness.inference.export import export
from bench.harness.inference.predictor import Predictor
from bench.harness.inference.risk_table import risk_table
from bench.harness.inference.stored_run import find_row
from bench.harness.options import Measure, RunOptions
from bench.harness.plan import RunPlan
from bench.harness.store.folder import Store
from bench.harness.store.ground_truth import read_columns
from bench.harness.store.manifest import manifests
from bench.records.frames import Data, PathOrFrame, as_path
from bench.report.console import json_rows

__all__ = [
    "Predictor",
    "ReadOptions",
    "RunOptions",
    "TaskOptions",
    "UserError",
    "export",
    "leaderboard",
    "predict",
    "predictions",
    "run",
    "score",
]


def run(task: Names, model: Names | None = None, options: RunOptions | None = None) -> pd.DataFrame:
    """Tune, train and rank models, as the command `run` does. Work that is already stored is not done again.

    Args:
        task: A name, a list of names, `all`, `FILE.py:Class` or an outcome's TOML file.
        model: The same for models. It may be None if `options.predictions` names scores that were made elsewhere.
        options: The data, and every other option of the command.

    Returns:
        The rows of `run --json`: one for each task and model, best first.

    Raises:
        UserError: For a mistake in the data or the options. Every function here raises it.
    """
    return pd.DataFrame(running.run(RunPlan.of(task, model, options or RunOptions())).rows())


def score(
    labels: PathOrFrame,
    predictions: Mapping[str, PathOrFrame],
    out: str | Path = RunOptions.out,
    *,
    horizon: float | None = None,
    threshold: float | None = None,
    rank_by: Measure = "mcc",
    name: str | None = None,
    read: ReadOptions | None = None,
) -> pd.DataFrame:
    """Judge risks exactly as they are given, as the command `score` does.

    Args:
        labels: A table of labels.
        predictions: For each row's name, a table with patient_id, time if the labels have one, and each label's risk.
        out: The store that keeps the board.
        horizon: For a censored outcome, the days within which the event counts.
        threshold: The risk from which to alert; 0.5 by default.
        rank_by: The measure that ranks the rows.
        name: The dataset's name on the board.
        read: How to read the tables.

    Returns:
        The rows of `score --json`.
    """
    from bench.harness import score as scoring

    task, read = TaskOptions(horizon=horizon), read or ReadOptions()
    options = RunOptions(name=name, out=Path(out), task=task, read=read, threshold=threshold, rank_by=rank_by)
    files = {row: as_path(table, name="predictions") for row, table in predictions.items()}
    return pd.DataFrame(scoring.score(as_path(labels, name="labels"), files, options).rows())


def leaderboard(out: str | Path = RunOptions.out) -> pd.DataFrame:
    """Read the results of earlier runs.

    Args:
        out: The store.

    Returns:
        Every row of every board, with the columns of `run --json`.
    """
    store = Store.existing(Path(out))
    return pd.DataFrame([row for manifest in manifests(store) for row in json_rows(summary_of(store, manifest))])


def predictions(
    task: str, model: str, out: str | Path = RunOptions.out, *, board: str | None = None, seed: int | None = None
) -> pd.DataFrame:
    """Read the risks that a stored run gave its test examples, beside their labels.

    Args:
        task: The run's task.
        model: The row's name.
        out: The store.
        board: Which run, if the store has several of that task and model.
        seed: One seed's risks, in place of the mean over the seeds.

    Returns:
        patient_id, time, each label's risk, and `LABEL_observed`, which is empty where the label is unknown or
        censored. Such labels also have `LABEL_weight`. With several folds, `fold` is the one that tested the example.
    """
    store = Store.existing(Path(out))
    manifest, name = find_row(store, task, model, board)
    metadata = manifest.metadata
    stored = load_predictions(store.results, manifest.rows[name], metadata.split)
    if seed is not None and seed not in stored.seeds:
        raise UserError(f"The run has no seed {seed}.", f"Give one from 0 to {stored.seeds[-1]}.")
    risks = np.mean([stored.risks(each) for each in stored.seeds if seed in (None, each)], 0)
    truth = read_columns(store.results, manifest.ground_truth, metadata.split)
    beside = {"observed": truth["labels"]}
    if "weights" in truth:
        beside = {"observed": np.where(truth["weights"] > 0, truth["labels"], np.nan), "weight": truth["weights"]}
    frame = risk_table(truth["patient_id"], truth["time"], metadata.label_names, risks, beside).to_pandas()
    return frame.assign(fold=truth["fold"]) if metadata.folds > 1 else frame


def predict(
    data: Data,
    task: str | None = None,
    model: str | None = None,
    out: str | Path = RunOptions.out,
    *,
    exported: str | Path | None = None,
    board: str | None = None,
    terminology: str | Path | None = None,
    read: ReadOptions | None = None,
    device: str = "auto",
    latest: bool = False,
    as_of: str | date | None = None,
) -> pd.DataFrame:
    """Score new data once. To score again and again, keep a `Predictor`.

    Args:
        data: The notes: a path, a DataFrame, or a mapping such as `{"notes": frame, "labels": frame}`.
        task: The run's task.
        model: The row's name.
        out: The store.
        exported: A folder that `export` wrote, in place of the three above.
        board: Which run, if the store has several of that task and model.
        terminology: The run's terminology, if it has moved or the model was exported.
        read: How to read the tables. What the run was told is remembered.
        device: `auto`, `cpu` or `cuda`.
        latest: Give one row for each patient, from all of their notes.
        as_of: Give one row for each patient, from what was known at this time.

    Returns:
        The table of `predict --csv`: patient_id, time and each label's risk. A row with no risk has a `reason`.
    """
    predictor = Predictor.load(task, model, out, exported=exported, board=board, terminology=terminology, device=device)
    return predictor.predict(data, latest=latest, as_of=as_of, read=read)
