"""`score`: judge risks that were made elsewhere."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bench.cli import options as shared
from bench.cli.run import print_result
from bench.core.task import TaskOptions
from bench.harness.options import RunOptions


def score(
    labels: Annotated[Path, Option(help="A table of labels, or the file that `cohort --examples` wrote.")],
    predictions: shared.Predictions = None,
    horizon: Annotated[
        float | None, Option(metavar="DAYS", help="For labels with X_days: the days within which the event counts.")
    ] = None,
    threshold: Annotated[float | None, Option(metavar="P", help="The risk from which to alert. Default: 0.5.")] = None,
    rank_by: shared.RankBy = "mcc",
    name: shared.Name = None,
    out: shared.Out = shared.OUT,
    as_json: shared.Json = False,
    columns: shared.Columns = None,
    date_order: shared.DateOrder = None,
    encoding: shared.Encoding = "utf-8",
    time_zone: shared.TimeZone = None,
) -> None:
    """Judge risks exactly as they are given, with no notes and no training."""
    from bench.harness import score as harness

    read, task = shared.read_options(columns, date_order, encoding, time_zone), TaskOptions(horizon=horizon)
    options = RunOptions(name=name, out=out, task=task, read=read, threshold=threshold, rank_by=rank_by)
    print_result(harness.score(labels.expanduser(), shared.named_files(predictions), options), out, as_json)
