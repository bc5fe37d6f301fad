"""`predict`: score new notes with a trained model."""

import sys
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bench.cli import options as shared
from bench.cli.display import say
from bench.core.errors import UserError
from bench.harness.options import check_threshold
from bench.records import recognise
from bench.utils.atomic import private_file

if TYPE_CHECKING:
    import pyarrow as pa

    from bench.harness.inference.scored_data import ScoredData


def _write_risks(table: "pa.Table", path: Path) -> None:
    from bench.harness.inference.risk_table import REASON
    from bench.utils.csv_writer import write_csv

    write_csv(table, path)
    say(f"Wrote {len(table):,} predictions to {path}.")
    if REASON in table.column_names:
        for reason, count in Counter(table[REASON].drop_null().to_pylist()).items():
            say(f"No risk in {count:,} of them: {reason}.")


def _write_meds(scored: "ScoredData", threshold: float | None, path: Path) -> None:
    import pyarrow.parquet as pq

    from bench.harness.inference.risk_table import meds_predictions

    table = meds_predictions(scored.cohort, scored.risks, scored.thresholds(threshold))
    with private_file(path) as file:
        pq.write_table(table, file)
    say(f"Wrote {len(table):,} MEDS predictions to {path}.")


def predict(
    data: Annotated[list[Path], Option(help="The notes to score. With labels, they also give a leaderboard.")],
    csv: Annotated[Path | None, Option(help="Where to write patient_id, time and each label's risk.")] = None,
    task: Annotated[str | None, Option(help="The stored run's task.")] = None,
    model: Annotated[str | None, Option(help="The stored run's model.")] = None,
    exported: Annotated[Path | None, Option("--from", help="A folder that `export` wrote, in place of a run.")] = None,
    explain: Annotated[Path | None, Option(help="Also write a private HTML page of what drove each risk.")] = None,
    meds: Annotated[Path | None, Option(help="Where to write the risks as MEDS predictions, in Parquet.")] = None,
    latest: Annotated[bool, Option("--latest", help="One row for each patient, from all of their notes.")] = False,
    as_of: Annotated[
        str | None, Option(metavar="TIME", help="One row for each patient, from what was known at this time.")
    ] = None,
    patient: Annotated[
        list[str] | None, Option(metavar="ID", help="Score and explain only this patient. It may be repeated.")
    ] = None,
    alerts: Annotated[
        bool, Option("--alerts", help="Add a column that says whose risk reaches the threshold.")
    ] = False,
    threshold: Annotated[float | None, Option(metavar="P", help="--alerts at this risk, and not at the run's.")] = None,
    board: shared.Board = None,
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
    from bench.harness.inference.predictor import Predictor

    if not (csv or meds or explain):
        raise UserError("No file is named for the risks.", "Give --csv FILE.")
    check_threshold(threshold)
    predictor = Predictor.load(task, model, out, exported=exported, board=board, terminology=terminology, device=device)
    read = shared.read_options(columns, date_order, encoding, time_zone)
    csv, meds, explain = (path and path.expanduser() for path in (csv, meds, explain))
    files = [file for source in recognise(data, read) for file in source.files.values()]
    shared.refuse_overwriting([*files, terminology], csv, meds, explain)
    one_each = bool(latest or as_of)
    scoring = predictor.score(data, read, latest, as_of, patient or None, with_earlier=bool(explain))
    with redirect_stdout(sys.stderr), scoring as scored:
        rows = scored.latest() if one_each else scored
        if meds:
            _write_meds(rows, threshold, meds)
        if csv:
            _write_risks(rows.table(alerts, threshold), csv)
        if explain:
            from bench.harness.inference.explain.page import explain_page

            explain_page(scored, explain, bool(patient), as_of)
            say(f"Wrote the explanations to {explain}.")
        if not scored.cohort.label_names or one_each or patient:
            return
        from bench.harness.inference.external import external_board
        from bench.report.console import ranking_text

        summary = external_board(scored, out, data, name)
    if summary:
        print(ranking_text(summary))
