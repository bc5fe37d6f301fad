"""The Python interface: what the commands do, with pandas frames for results."""

from pathlib import Path

import numpy as np
import pandas as pd

from bench.core.errors import UserError
from bench.core.records import ReadOptions
from bench.core.registry import Names
from bench.core.task import TaskOptions
from bench.harness import run as harness
from bench.harness.boards.load import summary_of
from bench.harness.inference.predictor import probability_table, score
from bench.harness.inference.stored_run import TrainedRow
from bench.harness.options import RunOptions
from bench.harness.plan import RunPlan
from bench.harness.store.fits import read_fit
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
    trained = TrainedRow.choose(Path(out), task, model, board, None)
    head, seeds = trained.manifest.head, range(len(trained.row.fits))
    if seed is not None and seed not in seeds:
        raise UserError(f"The run has no seed {seed}.", f"Give one from 0 to {seeds[-1]}.")
    fits = [read_fit(trained.fit_folder(trained.name, s), s, head["split"]) for s in seeds if seed in (None, s)]
    risks = np.mean([fit.calibration.probabilities(fit.logits) for fit in fits], 0)
    columns = read_columns(trained.results, trained.manifest.answers, head["split"])
    return probability_table(columns["patient_id"], columns["time"], head["label_names"], risks).to_pandas()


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
    trained = TrainedRow.choose(Path(out), task, model, board, Path(exported) if exported else None)
    terms = Path(terminology) if terminology else None
    with score(Store.open(Path(out)), trained, task, [Path(data)], read or ReadOptions(), terms, device) as scored:
        return scored.table().to_pandas()
