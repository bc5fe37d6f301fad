"""The Python interface: what the commands do, with pandas frames for results."""

from pathlib import Path

import numpy as np
import pandas as pd

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.core.registry import Names
from bench.core.task import TaskOptions
from bench.harness import run as harness
from bench.harness.boards.load import load_predictions, summary_of
from bench.harness.inference.predictor import Predictor, probability_table
from bench.harness.inference.stored_run import StoredRun, find_row
from bench.harness.options import RunOptions
from bench.harness.plan import RunPlan
from bench.harness.store.folder import Store
from bench.harness.store.ground_truth import read_columns
from bench.harness.store.manifest import manifests
from bench.report.console import json_rows

__all__ = ["ReadOptions", "RunOptions", "TaskOptions", "UserError", "leaderboard", "predict", "predictions", "run"]


def run(task: Names, model: Names, options: RunOptions | None = None) -> pd.DataFrame:
    """Run as the command does, and give the rows of `run --json`."""
    return pd.DataFrame(harness.run(RunPlan.of(task, model, options or RunOptions())).rows())


def leaderboard(out: str | Path = RunOptions.out) -> pd.DataFrame:
    """Every row of every board in a store."""
    store = Store.existing(Path(out))
    return pd.DataFrame([row for manifest in manifests(store) for row in json_rows(summary_of(store, manifest))])


def predictions(
    task: str, model: str, out: str | Path = RunOptions.out, *, board: str | None = None, seed: int | None = None
) -> pd.DataFrame:
    """A stored run's probabilities on its board's split: patient_id, time and a column for each label.

    They are the mean over seeds, as `predict` gives them, unless one seed is named.
    """
    store = Store.existing(Path(out))
    manifest, name = find_row(store, task, model, board)
    stored = load_predictions(store.results, manifest.rows[name], manifest.metadata.split)
    if seed is not None and seed not in stored.seeds:
        raise UserError(f"The run has no seed {seed}.", f"Give one from 0 to {stored.seeds[-1]}.")
    risks = np.mean([stored.risks(each) for each in stored.seeds if seed in (None, each)], 0)
    columns = read_columns(store.results, manifest.ground_truth, manifest.metadata.split)
    return probability_table(columns["patient_id"], columns["time"], manifest.metadata.label_names, risks).to_pandas()


def predict(
    data: str | Path,
    task: str | None = None,
    model: str | None = None,
    out: str | Path = RunOptions.out,
    *,
    exported: str | Path | None = None,
    board: str | None = None,
    terminology: str | Path | None = None,
    read: ReadOptions | None = None,
    device: str = "auto",
) -> pd.DataFrame:
    """The table of `predict --csv`, from a stored run or an export."""
    trained = StoredRun.choose(Path(out), task, model, board, Path(exported) if exported else None)
    terms = Path(terminology) if terminology else None
    with Predictor(trained, task, terms, device).score([Path(data)], read or ReadOptions()) as scored:
        return scored.table().to_pandas()
