"""`predict` and `export`: use a trained model."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.cli import options as shared
from bench.cli.display import say
from bench.records import recognise

Board = Annotated[str | None, Option(help="Which stored run, if there are several: a board as `status` names it.")]


def predict(
    data: Annotated[list[Path], Option(help="The notes to score. With labels, they also give a leaderboard.")],
    csv: Annotated[Path, Option(help="Where to write patient_id, time and a probability for each label.")],
    task: Annotated[str | None, Option(help="The stored run's task.")] = None,
    model: Annotated[str | None, Option(help="The stored run's model.")] = None,
    exported: Annotated[Path | None, Option("--from", help="A folder that `export` wrote, in place of a run.")] = None,
    explain: Annotated[Path | None, Option(help="Also write a private HTML page of what drove each risk.")] = None,
    board: Board = None,
    name: shared.Name = None,
    out: shared.Out = shared.OUT,
    terminology: shared.Terminology = None,
    device: shared.Device = "auto",
    columns: shared.Columns = None,
    date_order: shared.DateOrder = None,
    encoding: shared.Encoding = "utf-8",
    time_zone: shared.TimeZone = None,
) -> None:
    """Score new notes with a stored run or an export."""
    from bench.harness.inference.external import external_board
    from bench.harness.inference.predictor import Predictor
    from bench.harness.inference.stored_run import StoredRun
    from bench.report.console import ranking_text
    from bench.utils.csv_writer import write_csv

    run = StoredRun.choose(out, task, model, board, exported)
    read = shared.read_options(columns, date_order, encoding, time_zone)
    csv, explain = csv.expanduser(), explain and explain.expanduser()
    files = [file for source in recognise(data, read) for file in source.files.values()]
    shared.refuse_overwriting([*files, terminology], csv, explain)
    with redirect_stdout(sys.stderr), Predictor(run, task, terminology, device).score(data, read) as scored:
        write_csv(scored.table(), csv)
        say(f"Wrote {len(scored.examples):,} predictions to {csv}.")
        if explain:
            from bench.harness.inference.explain import explain_page

            explain_page(scored, explain)
            say(f"Wrote the explanations to {explain}.")
        summary = external_board(scored, out, data, name)
    if summary:
        print(ranking_text(summary))


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")],
    task: Annotated[str, Option(help="The stored run's task.")],
    model: Annotated[str, Option(help="The stored run's model.")],
    board: Board = None,
    out: shared.Out = shared.OUT,
) -> None:
    """Write one model with its vocabulary, encoder and calibration, and no notes, ids or predictions."""
    from bench.harness.inference import export as exporting
    from bench.harness.inference.stored_run import StoredRun

    run = StoredRun.choose(out, task, model, board, None)
    exporting.export(run, folder)
    if modules := exporting.user_modules(run):
        say(f"The export holds your Python modules {', '.join(modules)}. Check them before you share it.")
    say(f"Exported to {folder}. Use it with `predict --from {folder}`.")
